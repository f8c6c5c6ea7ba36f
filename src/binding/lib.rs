//! The Node-API surface, for `lib/` alone. It only converts, and all that takes time comes back as a task.

mod book;
pub mod encoder;
pub mod engine;
mod environment;
pub mod files;
mod json;
pub mod player;
mod slice;
mod spool;
mod task;
pub mod text_decoder;

use std::{path::PathBuf, sync::Once};

use breeze_catalog::{ModelOptions, listing, stored, tools};
use breeze_engine::{Engine, Outcome, Task};
use breeze_error::Result;
use breeze_runtime::{self, BudgetOption, Device, Modules, registry};
use breeze_system::log;
use breeze_task::Control;
use json::parse;
use napi::Env;
use napi_derive::napi;
use serde::Deserialize;
use serde_json::json;
use task::NativeTask;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[global_allocator]
static ALLOCATOR: breeze_system::allocator::Allocator = breeze_system::allocator::Allocator;

/// `folder` holds the addon. GPU modules are looked for in `gpu_folders`, a JSON list, and in its own `gpu`.
#[napi(catch_unwind)]
pub fn initialize(env: Env, folder: String, gpu_folders: String) -> napi::Result<()> {
    // Panics are caught and become errors. The hook is this library's own: it has its own copy of Rust's runtime.
    static QUIET_PANICS: Once = Once::new();
    QUIET_PANICS.call_once(|| std::panic::set_hook(Box::new(|panic| log!("{panic}"))));
    // Windows would unload the addon with the last worker that uses it, under the threads and hooks that it leaves.
    napi::bindgen_prelude::retain_current_module_for_unload_safety();
    breeze_runtime::locate_modules(Modules::find(folder.into(), parse(&gpu_folders).unwrap_or_default()));
    environment::watch(&env)
}

#[napi(catch_unwind)]
pub fn load(options: String) -> NativeTask {
    parse(&options).map(Engine::load).into()
}

#[napi(catch_unwind)]
pub fn plan(options: String) -> NativeTask {
    parse(&options).map(Engine::plan).into()
}

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "camelCase")]
enum Tool {
    Convert { source: ModelOptions, output: PathBuf, dtype: Option<String> },
    Quantize { input: PathBuf, output: PathBuf, r#type: String, depth: Option<String>, budget: Option<BudgetOption> },
    Inspect { source: ModelOptions },
    Pull { source: ModelOptions },
    Verify { source: ModelOptions },
    Catalog { source: ModelOptions, language: Option<String> },
    ListCache { source: ModelOptions },
    RemoveFromCache { source: ModelOptions, originals: bool },
    SoundDevices,
    Book { task: book::BookTask },
}

impl Tool {
    fn run(self, control: &Control) -> Result<serde_json::Value> {
        Ok(match self {
            Self::Convert { source, output, dtype } => {
                json!(tools::convert(&source, &output, dtype.as_deref(), control)?)
            }
            Self::Quantize { input, output, r#type, depth, budget } => {
                json!(tools::quantize(&input, &output, &r#type, depth.as_deref(), budget.as_ref(), control)?)
            }
            Self::Inspect { source } => tools::inspect(&source, control)?,
            Self::Pull { source } => tools::pull(&source, control)?,
            Self::Verify { source } => breeze_catalog::verification::verify(&source, control)?,
            Self::Catalog { source, language } => listing::catalog(&source, language.as_deref(), control)?,
            Self::ListCache { source } => stored::list(&source)?,
            Self::RemoveFromCache { source, originals } => json!(stored::remove(&source, originals, control)?),
            Self::SoundDevices => json!(breeze_audio::playback::devices()?),
            Self::Book { task } => task.run(control)?,
        })
    }
}

#[napi(catch_unwind)]
pub fn run_tool(request: String) -> NativeTask {
    parse(&request).map(|tool: Tool| Task::in_background(|control| tool.run(control).map(Outcome::Json))).into()
}

/// JSON: `{ Ok }` or `{ Err }`.
#[napi(catch_unwind)]
pub fn devices() -> String {
    json!(Device::all().map(|devices| devices.into_iter().map(Device::info).collect::<Vec<_>>())).to_string()
}

#[napi(catch_unwind)]
pub fn model_names() -> String {
    json!(breeze_models::model_names()).to_string()
}

#[napi(catch_unwind)]
pub fn native_memory() -> String {
    json!(registry::native_memory()).to_string()
}

/// Tells the garbage collector how much more, or less, memory hangs on this environment's objects.
#[napi(catch_unwind)]
pub fn adjust_external_memory(env: Env, bytes: f64) -> napi::Result<()> {
    env.adjust_external_memory(bytes as i64).map(drop)
}
