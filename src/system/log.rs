//! Diagnostics on standard error, only when `BREEZE_LOG` asks for them.

use std::{fmt, io::Write, sync::LazyLock};

static ENABLED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("BREEZE_LOG").is_some_and(|value| !value.is_empty() && value != "0"));

pub fn enabled() -> bool {
    *ENABLED
}

pub fn write(message: fmt::Arguments<'_>) {
    // A closed pipe must not become a panic, as it would with `eprintln!`.
    let _ = writeln!(std::io::stderr(), "breeze-tts: {message}");
}

#[macro_export]
macro_rules! log {
    ($($message:tt)+) => {
        if $crate::log::enabled() {
            $crate::log::write(format_args!($($message)+));
        }
    };
}
