//! Amounts and budgets of memory, as callers and the environment write them.

use breeze_error::{Result, error};
use serde::Deserialize;

use crate::PerSide;

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Amount {
    Bytes(u64),
    Text(String),
}

impl Amount {
    /// `1.5GB` is 1.5e9 bytes, and `1.5GiB` 1.5 × 2^30.
    fn bytes(&self) -> Result<usize> {
        let text = match self {
            Self::Bytes(bytes) => return Ok(*bytes as usize),
            Self::Text(text) => text.trim(),
        };
        let (number, unit) = text.split_at(text.find(|letter: char| letter.is_alphabetic()).unwrap_or(text.len()));
        let unit = unit.to_lowercase();
        let (prefix, base) = match unit.strip_suffix("ib") {
            Some(prefix) if !prefix.is_empty() => (prefix, 1024_f64),
            _ => (unit.strip_suffix('b').unwrap_or(&unit), 1000.0),
        };
        let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix);
        let bytes =
            number.trim().parse::<f64>().ok().zip(power).map(|(number, power)| number * base.powi(power as i32));
        let bytes = bytes.filter(|&bytes| bytes >= 1.0).map(|bytes| bytes.round() as usize);
        bytes.ok_or_else(|| {
            error!(InvalidOption, "'{text}' is no amount of memory. Give bytes, or a size such as 800MB or 1.5GiB")
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum BudgetOption {
    Sides {
        host: Option<Amount>,
        gpu: Option<Amount>,
    },
    /// The host's amount, or as text both: `host=1GB,gpu=2GB`.
    One(Amount),
}

impl BudgetOption {
    /// The option, or else `BREEZE_MEMORY_BUDGET`.
    pub fn resolve(option: Option<&Self>) -> Result<PerSide<Option<usize>>> {
        let from_environment = || Some(Self::One(Amount::Text(variable("BREEZE_MEMORY_BUDGET")?)));
        option.cloned().or_else(from_environment).map_or(Ok(PerSide::default()), |option| option.sides())
    }

    fn sides(&self) -> Result<PerSide<Option<usize>>> {
        let bytes = |amount: &Option<Amount>| amount.as_ref().map(Amount::bytes).transpose();
        match self {
            Self::Sides { host, gpu } => Ok(PerSide { host: bytes(host)?, gpu: bytes(gpu)? }),
            Self::One(Amount::Text(text)) if text.contains('=') => {
                text.split(',').try_fold(PerSide::default(), |sides, part| {
                    let (side, amount) = part.split_once('=').unwrap_or_default();
                    let amount = || Amount::Text(amount.into()).bytes().map(Some);
                    match side.trim().to_lowercase().as_str() {
                        "host" => Ok(PerSide { host: amount()?, ..sides }),
                        "gpu" => Ok(PerSide { gpu: amount()?, ..sides }),
                        _ => Err(error!(
                            InvalidOption,
                            "'{text}' is no memory budget. Write it as 1GB, or as host=1GB,gpu=2GB"
                        )),
                    }
                })
            }
            Self::One(amount) => Ok(PerSide { host: Some(amount.bytes()?), gpu: None }),
        }
    }
}

/// A blank one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
