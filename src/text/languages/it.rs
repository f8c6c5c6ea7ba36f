//! Italian.

use super::common::{Habits, Rules, Vocabulary, has_ending, has_word};
use crate::context::Context;

static VOCABULARY: Vocabulary = Vocabulary {
    leading_words: "il lo la i gli le un uno una del dello della dei degli delle al allo alla ai alle dal dalla nel nella \
        nei sul sulla di a da in con su per tra fra e ed o ma che perché quando come se suo sua mio mia",
    small_words: "è sono era sei siamo sta stai ho ha hanno abbiamo può posso voglio va non sì si mi ti ci ne io tu lui lei \
        noi voi loro questo questa quello quella molto più meno anche già qui oggi ieri domani adesso dove chi cosa quanto \
        quale tutto tutti bene ciao grazie buongiorno buonasera prego arrivederci costa dell all nell",
    titles: "sig.ra=signora; sig.na=signorina; sig.=signor; dott.ssa=dottoressa; dott.=dottor; dr.=dottor; \
        prof.ssa=professoressa; prof.=professor; avv.=avvocato; ing.=ingegner; arch.=architetto; p.zza=piazza; \
        n°=numero; nº=numero; pag.=pagina; cap.=capitolo; art.=articolo; tel.=telefono; ad es.=ad esempio; \
        p. es.=per esempio; cfr.=confronta; ca.=circa; vs.=contro",
    abbreviations: "ecc.=eccetera; etc.=eccetera; a. c.=avanti Cristo; d. c.=dopo Cristo",
    symbols: "&=e; +=più; ==uguale a; ×=per; *=per; ÷=diviso; /=su; <=minore di; >=maggiore di; §=paragrafo; \
        @=chiocciola; %=percento; €=euro; ±=più o meno",
    address_marks: "punto,slash,chiocciola,trattino,trattino basso,due punti,punto interrogativo,uguale,e,cancelletto,più,percento,tilde",
    ordinal_suffixes: "º=masculine; °=masculine; ª=feminine",
    numeral_cues: "secolo capitolo tomo volume parte atto libro articolo numero pagina fase linea sala",
    range: "a",
    score: "a",
    and: "e",
    over: "su",
    of: "di",
    half: ["e mezzo", "mezzo", "mezza", ""],
    with_cents: "e",
    decimals_as_number: 2,
};
const FEMININE_ENDINGS: &str = "a à ù zione sione gione trice";
const FEMININE: &str = "notte parte classe chiave gente mano foto moto auto legge luce voce rete immagine serie frase \
    madre morte nave canzone ore";
const MASCULINE: &str = "problema tema sistema programma pianeta clima poema cinema papà";

pub struct Italian;

impl Habits for Italian {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn form_before(&self, noun: &str) -> Option<&'static str> {
        let by_ending = has_ending(FEMININE_ENDINGS, &noun.to_lowercase()) && !has_word(MASCULINE, noun);
        Some(if by_ending || has_word(FEMININE, noun) { "feminine" } else { "masculine" })
    }

    fn join(&self, number: String, noun: &str) -> String {
        let starts_hard = noun.starts_with('z')
            || noun.strip_prefix('s').is_some_and(|rest| !rest.starts_with(['a', 'e', 'i', 'o', 'u']));
        match number.as_str() {
            "un" if starts_hard => "uno".into(),
            _ if has_ending("ilione ilioni iliardo iliardi", &number) => number + " di",
            _ => number,
        }
    }

    fn short_currency(&self, name: &'static str) -> &'static str {
        name.split(' ').next().unwrap_or(name)
    }

    fn cents(&self, code: &str, count: u64, _: bool) -> Option<&'static str> {
        let forms = match code {
            "GBP" => ["penny", "penny"],
            "RUB" => ["copeco", "copechi"],
            _ => ["centesimo", "centesimi"],
        };
        Some(forms[usize::from(count != 1)])
    }

    fn fraction(&self, rules: Rules, above: u64, below: u64) -> Option<String> {
        let part = match below {
            0 | 1 => return None,
            2 => if above == 1 { "mezzo" } else { "mezzi" }.into(),
            _ => rules.ordinal(below, if above == 1 { "masculine" } else { "masculine-plural" })?,
        };
        Some(format!("{} {part}", rules.cardinal(above, Some("masculine"))))
    }

    fn day(&self, rules: Rules, day: u64, _: &Context) -> Option<String> {
        rules.ordinal(day, "masculine").filter(|_| day == 1)
    }

    fn clock(&self, rules: Rules, hour: u64, minute: u64) -> Option<String> {
        let minute = if minute > 0 { format!("e {}", rules.count(minute)) } else { String::new() };
        Some(rules.phrase([if hour == 1 { "una".into() } else { rules.count(hour) }, minute]))
    }

    fn numeral(&self, rules: Rules, value: u64, context: &Context) -> Option<String> {
        let is_feminine =
            !self.is_small_word(&context.previous) && self.form_before(&context.previous) == Some("feminine");
        rules.ordinal(value, if is_feminine { "feminine" } else { "masculine" })
    }
}
