//! What Unicode's CLDR knows of how a language says numbers, dates, units and money.
//!
//! The tables are compiled by `build/` and read in place, so there is no state and no start-up cost.

mod locale;
mod plural;
mod spelling;
mod table;
#[cfg(test)]
mod tests;

pub use locale::{Locale, short_code};
