//! Runs one slice of work on libuv's pool, through raw Node-API.
//!
//! napi-rs's own tasks make a terminated Node worker wait for them, and crash a terminated Bare thread. Here a cleanup
//! hook cancels the slice and keeps the environment alive until it is over, and no JavaScript is called after that.

use std::{
    cell::Cell,
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr::null_mut,
};

use breeze_task::Control;
use napi::{check_status, sys::*};

struct Slice {
    work: Box<dyn Fn() + Send + Sync>,
    control: Control,
    // Only the JavaScript thread touches the rest.
    callback: Cell<napi_ref>,
    handle: Cell<napi_async_work>,
    hook: Cell<napi_async_cleanup_hook_handle>,
    environment_is_ending: Cell<bool>,
}

/// Runs `work` on the pool, then calls `callback` with no arguments. If the environment ends first, `control` is
/// cancelled instead.
///
/// # Safety
/// This is `env`'s thread, and `callback` is a live function of it.
pub unsafe fn queue(
    env: napi_env,
    callback: napi_value,
    control: Control,
    work: impl Fn() + Send + Sync + 'static,
) -> napi::Result<()> {
    let slice = Box::into_raw(Box::new(Slice {
        work: Box::new(work),
        control,
        callback: Cell::new(null_mut()),
        handle: Cell::new(null_mut()),
        hook: Cell::new(null_mut()),
        environment_is_ending: Cell::new(false),
    }));
    // SAFETY: the caller's promise. The slice is freed once: by `complete` if it was queued, and here if not.
    unsafe {
        let queued = (|| {
            let mut name = null_mut();
            check_status!(napi_create_string_utf8(env, c"breeze-tts".as_ptr(), 10, &mut name))?;
            check_status!(napi_create_reference(env, callback, 1, (*slice).callback.as_ptr()))?;
            check_status!(napi_add_async_cleanup_hook(
                env,
                Some(on_environment_end),
                slice.cast(),
                (*slice).hook.as_ptr()
            ))?;
            check_status!(napi_create_async_work(
                env,
                null_mut(),
                name,
                Some(execute),
                Some(complete),
                slice.cast(),
                (*slice).handle.as_ptr()
            ))?;
            check_status!(napi_queue_async_work(env, (*slice).handle.get()))
        })();
        if queued.is_err() {
            release(env, slice);
        }
        queued
    }
}

unsafe extern "C" fn execute(_env: napi_env, slice: *mut c_void) {
    // SAFETY: the slice lives until `complete`, and this field may be used from any thread.
    let work = unsafe { &(*slice.cast::<Slice>()).work };
    let _ = catch_unwind(AssertUnwindSafe(work));
}

unsafe extern "C" fn on_environment_end(_hook: napi_async_cleanup_hook_handle, slice: *mut c_void) {
    // SAFETY: the hook is removed before the slice is freed, and runs on the JavaScript thread.
    let slice = unsafe { &*slice.cast::<Slice>() };
    slice.environment_is_ending.set(true);
    slice.control.cancel();
}

unsafe extern "C" fn complete(env: napi_env, _status: napi_status, slice: *mut c_void) {
    let slice = slice.cast::<Slice>();
    // SAFETY: this is the JavaScript thread, and the pool is done with the slice. A call that fails because the
    // thread is being terminated needs no handling.
    unsafe {
        if !(*slice).environment_is_ending.get() {
            let (mut callback, mut receiver, mut result) = (null_mut(), null_mut(), null_mut());
            if napi_get_reference_value(env, (*slice).callback.get(), &mut callback) == Status::napi_ok
                && napi_get_undefined(env, &mut receiver) == Status::napi_ok
            {
                napi_call_function(env, receiver, callback, 0, null_mut(), &mut result);
            }
        }
        release(env, slice);
    }
}

/// # Safety
/// This is `env`'s thread, and the slice is not queued and is not used again.
unsafe fn release(env: napi_env, slice: *mut Slice) {
    // SAFETY: the caller's promise; each handle is null or live. The hook goes last, as it may let the environment end.
    unsafe {
        let Slice { work, callback, handle, hook, .. } = *Box::from_raw(slice);
        drop(work);
        if !callback.get().is_null() {
            napi_delete_reference(env, callback.get());
        }
        if !handle.get().is_null() {
            napi_delete_async_work(env, handle.get());
        }
        if !hook.get().is_null() {
            napi_remove_async_cleanup_hook(hook.get());
        }
    }
}
