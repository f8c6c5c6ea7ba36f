//! Frees a JavaScript thread's engines when it ends. Finalisers are not enough: Bare runs none at that point.

use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use napi::{Env, check_status, sys::napi_add_env_cleanup_hook};
use parking_lot::Mutex;

use crate::engine::Owner;

/// By the environment's address.
static OWNERS: Mutex<Vec<(usize, Arc<Owner>)>> = Mutex::new(Vec::new());

pub fn owner_of(env: &Env) -> napi::Result<Arc<Owner>> {
    let (mut owners, address) = (OWNERS.lock(), env.raw().addr());
    if let Some((_, owner)) = owners.iter().find(|(other, _)| *other == address) {
        return Ok(owner.clone());
    }
    // SAFETY: an `Env` exists only on its own thread, and the hook uses its argument only as a number.
    check_status!(unsafe { napi_add_env_cleanup_hook(env.raw(), Some(on_end), env.raw().cast()) })?;
    let owner = Arc::new(Owner::new());
    owners.push((address, owner.clone()));
    Ok(owner)
}

extern "C" fn on_end(env: *mut c_void) {
    let ended = OWNERS.lock().extract_if(.., |(address, _)| *address == env.addr()).next();
    if let Some((_, owner)) = ended {
        let _ = catch_unwind(AssertUnwindSafe(|| owner.end()));
    }
}
