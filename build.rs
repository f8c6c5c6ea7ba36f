use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    napi_build::setup();
    // ggml's shared libraries lie beside the addon.
    if let Ok(argument) = env::var("DEP_GGML_RPATH") {
        println!("cargo::rustc-link-arg={argument}");
    }
}
