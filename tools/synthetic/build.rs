use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The program is installed beside the addon, and so beside ggml's shared libraries.
    if let Ok(argument) = env::var("DEP_GGML_RPATH") {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
