use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // For MinGW it would link to a libnode.dll. The addon finds Node-API in whatever program has loaded it.
    if env::var_os("CARGO_CFG_WINDOWS").is_none() {
        napi_build::setup();
    }
    // ggml's shared libraries lie beside the addon.
    if let Ok(argument) = env::var("DEP_GGML_RPATH") {
        println!("cargo::rustc-link-arg={argument}");
    }
}
