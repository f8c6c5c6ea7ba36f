//! Which form of a word goes with a number.

use fixed_decimal::Decimal;
use icu_locale_core::Locale;
use icu_plurals::{PluralCategory, PluralRuleType, PluralRules};

/// Whether the number, such as `1` or `2.50`, is in the category that CLDR calls `name`.
pub fn is_in(name: &str, number: &str, tag: &str, kind: PluralRuleType) -> bool {
    let category = || {
        let rules = PluralRules::try_new(Locale::try_from_str(tag).ok()?.into(), kind.into()).ok()?;
        Some(rules.category_for(&Decimal::try_from_str(number).ok()?))
    };
    PluralCategory::get_for_cldr_string(name) == Some(category().unwrap_or(PluralCategory::Other))
}
