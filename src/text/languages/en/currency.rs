//! The signs and names of currencies.

use crate::scanner::{Scanner, require};

/// The ways to write a currency, then its name and that of its hundredth as `spell::noun` takes them.
const CURRENCIES: &[(&str, &str, Option<&str>)] = &[
    ("US$ USD", "U S dollar", Some("cent")),
    ("CA$ C$ CAD", "Canadian dollar", Some("cent")),
    ("AU$ A$ AUD", "Australian dollar", Some("cent")),
    ("NZ$ NZD", "New Zealand dollar", Some("cent")),
    ("HK$ HKD", "Hong Kong dollar", Some("cent")),
    ("S$ SGD", "Singapore dollar", Some("cent")),
    ("R$ BRL", "real|reais", Some("centavo")),
    ("MX$ MXN ₱", "peso", Some("centavo")),
    ("$ ＄", "dollar", Some("cent")),
    ("€ EUR", "euro", Some("cent")),
    ("£ GBP", "pound", Some("penny|pence")),
    ("¥ ￥ JPY", "yen|yen", None),
    ("CNY RMB", "yuan|yuan", None),
    ("₹ INR Rs. Rs", "rupee", Some("paisa|paise")),
    ("₩ KRW", "won|won", None),
    ("₽ RUB", "ruble", Some("kopeck")),
    ("CHF", "Swiss franc", Some("centime")),
    ("₺", "lira|lira", None),
    ("₪", "shekel", None),
    ("₦", "naira|naira", None),
    ("₴", "hryvnia", None),
    ("₫", "dong|dong", None),
    ("฿", "baht|baht", None),
    ("₿ BTC", "bitcoin|bitcoin", None),
    ("¢", "cent", None),
];

#[derive(Clone, Copy)]
pub struct Currency {
    pub name: &'static str,
    pub hundredth: Option<&'static str>,
}

impl Currency {
    pub fn take(scanner: &mut Scanner) -> Option<Self> {
        let start = *scanner;
        let letters = scanner.take_up_to(4, |next| next.is_ascii_alphabetic());
        // Nearly every word comes here, and none in lower case is a currency.
        require(!letters.starts_with(char::is_lowercase))?;
        if letters.is_empty() {
            scanner.take();
        } else {
            scanner.take_any(if letters == "Rs" { "." } else { "$" });
        }
        let symbol = scanner.since(start);
        let found = CURRENCIES.iter().find(|(forms, ..)| forms.split(' ').any(|form| form == symbol));
        found.map(|&(_, name, hundredth)| Self { name, hundredth })
    }
}
