//! Frees a JavaScript thread's engines when it ends. Finalisers are not enough: Bare runs none at that point.

use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use breeze_engine::Owner;
use napi::{Env, check_status, sys::napi_add_env_cleanup_hook};
use parking_lot::Mutex;

/// By the environment's address.
static OWNERS: Mutex<Vec<(usize, Arc<Owner>)>> = Mutex::new(Vec::new());

/// Call once the addon is loaded into `env`. A second call does nothing.
pub fn watch(env: &Env) -> napi::Result<()> {
    if owner_of(env).is_none() {
        // SAFETY: an `Env` exists only on its own thread, and the hook uses its argument only as a number.
        check_status!(unsafe { napi_add_env_cleanup_hook(env.raw(), Some(on_end), env.raw().cast()) })?;
        OWNERS.lock().push((env.raw().addr(), Arc::new(Owner::new())));
    }
    Ok(())
}

/// None once `env` has begun to end. Bare may still run JavaScript then: the callbacks of a `FinalizationRegistry`.
pub fn owner_of(env: &Env) -> Option<Arc<Owner>> {
    OWNERS.lock().iter().find(|(address, _)| *address == env.raw().addr()).map(|(_, owner)| owner.clone())
}

extern "C" fn on_end(env: *mut c_void) {
    let ended = OWNERS.lock().extract_if(.., |(address, _)| *address == env.addr()).next();
    if let Some((_, owner)) = ended {
        let _ = catch_unwind(AssertUnwindSafe(|| owner.end()));
    }
}
