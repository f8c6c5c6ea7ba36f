#[path = "src/text/build/mod.rs"]
mod phoneme_tables;

use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_NODE").is_some() {
        napi_build::setup();
    }
    // ggml's shared libraries lie beside the addon.
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => println!("cargo::rustc-link-arg=-Wl,-rpath,@loader_path"),
        Ok("windows") => {}
        _ => println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN"),
    }
    phoneme_tables::compile()
}
