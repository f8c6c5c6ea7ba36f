//! Korean has two sets of numbers, and the counter after one decides which it is.

use super::common::{Amount, Habits, Rules};
use crate::{
    context::Context,
    scanner::{Scanner, require},
};

const NATIVE_COUNTERS: &str = "개 명 살 시 마리 권 잔 병 대 장 사람 가지 달 번째 곳 벌 켤레";
/// These only start as one of those does.
const SINO_COUNTERS: &str = "개월 개국 달러";

pub struct Korean;

impl Habits for Korean {
    fn number(&self, rules: Rules, scanner: &mut Scanner, _: &Context) -> Option<String> {
        let number = Amount::take_whole(rules, scanner)?.plain()?;
        let follows = |counters: &str| {
            counters
                .split(' ')
                .any(|counter| scanner.look(|ahead| ahead.eat_text(counter) || ahead.eat_text(&format!(" {counter}"))))
        };
        require((1..100).contains(&number) && follows(NATIVE_COUNTERS) && !follows(SINO_COUNTERS))?;
        Some(if number == 1 && follows("번째") {
            "첫".into()
        } else {
            rules.cardinal(number, Some("native-attributive"))
        })
    }

    fn clock(&self, rules: Rules, hour: u64, minute: u64) -> Option<String> {
        let hour = rules.cardinal(hour, (1..=12).contains(&hour).then_some("native-attributive"));
        Some(if minute > 0 { format!("{hour} 시 {} 분", rules.count(minute)) } else { format!("{hour} 시") })
    }
}
