//! German.

use super::common::{Habits, Rules, Vocabulary, has_ending, has_word};
use crate::{
    characters::is_capitalized,
    context::Context,
    scanner::{Scanner, require},
};

static VOCABULARY: Vocabulary = Vocabulary {
    leading_words: "der die das den dem des ein eine einen einem einer eines und oder aber dass weil wenn als in im am an \
        auf aus bei beim bis durch für gegen mit nach ohne seit über um unter vom von vor zu zum zur zwischen pro",
    small_words: "ich du er sie es wir ihr man ist sind war waren bin bist hat haben habe hatte wird werden wurde kann \
        können muss soll nicht auch noch nur schon sehr dann danach doch da dort hier heute morgen gestern jetzt so wie was \
        wer wo warum wann dies diese dieser dieses mein meine sein seine kein keine sich mir mich dir dich uns ihnen ja nein \
        bitte danke hallo guten gut geht alle viele außerdem deshalb trotzdem leider",
    titles: "Dr.=Doktor; Prof.=Professor; Hr.=Herr; Fr.=Frau; Dipl.=Diplom; Ing.=Ingenieur; St.=Sankt; Mr.=Mister; \
        Mrs.=Misses; Nr.=Nummer; Abs.=Absatz; Abb.=Abbildung; Kap.=Kapitel; Tel.=Telefon; z. B.=zum Beispiel; \
        Z. B.=zum Beispiel; d. h.=das heißt; u. a.=unter anderem; v. a.=vor allem; z. T.=zum Teil; u. U.=unter Umständen; \
        i. d. R.=in der Regel; bzw.=beziehungsweise; ca.=circa; vgl.=vergleiche; ggf.=gegebenenfalls; evtl.=eventuell; \
        inkl.=inklusive; exkl.=exklusive; zzgl.=zuzüglich; bzgl.=bezüglich; bspw.=beispielsweise; sog.=sogenannte; \
        geb.=geboren; gest.=gestorben; mind.=mindestens; vs.=versus",
    abbreviations: "usw.=und so weiter; etc.=et cetera; u. v. m.=und vieles mehr; o. Ä.=oder Ähnliches; \
        s. o.=siehe oben; s. u.=siehe unten; v. Chr.=vor Christus; n. Chr.=nach Christus; Jh.=Jahrhundert; Str.=Straße; \
        MwSt.=Mehrwertsteuer; Mio.=Millionen; Mrd.=Milliarden; e. V.=E V",
    symbols: "&=und; +=plus; ==gleich; ×=mal; *=mal; ÷=geteilt durch; /=durch; <=kleiner als; >=größer als; \
        §=Paragraf; @=at; %=Prozent; €=Euro; ±=plus minus",
    address_marks: "Punkt,Schrägstrich,at,Bindestrich,Unterstrich,Doppelpunkt,Fragezeichen,gleich,und,Raute,plus,Prozent,Tilde",
    ordinal_suffixes: "te=; ter=r; ten=n; tem=m; tes=s; ste=; ster=r; sten=n; stem=m; stes=s",
    numeral_cues: "kapitel band teil akt buch abschnitt artikel nummer nr. seite platz gleis zimmer raum linie phase",
    range: "bis",
    score: "zu",
    half: ["einhalb", "ein halber", "eine halbe", "ein halbes"],
    ..Vocabulary::NONE
};
/// After these an adjective ends in -en.
const OBLIQUE: &str = "am im vom zum zur beim dem den des einem einen eines einer seinem seinen seiner seines ihrem ihren \
    ihrer ihres meinem meinen meiner deinem deinen unserem unseren unserer diesem diesen jedem jeden ab bis seit";
const PREPOSITIONS: &str = "in an auf aus bei mit nach seit von vor zu ab während wegen unter über hinter neben";
const POSSESSIVES: &str = "sein ihr mein dein unser euer ein kein";
const FEMININE_ENDINGS: &str = "e ung heit keit schaft ion tät ik ur ei enz anz erin zahl zeit welt stadt nacht person \
    frau hand art fahrt arbeit antwort tochter mutter schwester nummer mark uhr";
const NOT_FEMININE: &str = "name junge kunde käse auge ende gebäude kaffee see ei wochenende kollege gedanke uhr";
const NEUTER_ENDINGS: &str = "jahr jahrhundert mal kind buch spiel kapitel tor ziel haus auto chen lein um ment";

pub struct German;

impl Habits for German {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    /// An ordinal with a stop, which may also be a number at the end of a sentence.
    fn number(&self, rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
        let digits = scanner.take_digits();
        let number = digits.parse().ok()?;
        require(scanner.sees(|next| next == '.'))?;
        let has_article = [OBLIQUE, POSSESSIVES, "der die das ins seine ihre meine unsere eine jede jeder"]
            .iter()
            .any(|list| has_word(list, &context.previous));
        let has_article = has_article && !has_word("ab bis seit", &context.previous);
        let mut after = *scanner;
        after.take();
        require(!after.sees_digit())?;
        let next = after.next_word();
        let goes_on = !next.is_empty() && !self.opens_sentence(next);
        let before_noun = goes_on && digits.len() <= 3 && !has_word(VOCABULARY.numeral_cues, &context.previous);
        let is_in_list = after.sees(|next| ",-–/".contains(next)) && digits.len() <= 2;
        require(
            has_article
                || is_in_list
                || (before_noun
                    && (!is_capitalized(next)
                        || !self.is_small_word(&context.previous)
                        || self.leads_on(&context.previous))),
        )?;
        if goes_on || is_in_list {
            *scanner = after;
        }
        rules.ordinal(number, ending(context, next))
    }

    fn form_before(&self, noun: &str) -> Option<&'static str> {
        let lower_case = noun.to_lowercase();
        let is_feminine = has_ending(FEMININE_ENDINGS, &lower_case) && !has_word(NOT_FEMININE, noun);
        is_capitalized(noun).then_some(if is_feminine { "feminine" } else { "masculine" })
    }

    /// Every noun has a capital.
    fn opens_sentence(&self, word: &str) -> bool {
        is_capitalized(word) && self.is_small_word(word)
    }

    fn short_currency(&self, name: &'static str) -> &'static str {
        name.rsplit([' ', '-']).next().unwrap_or(name)
    }

    fn cents(&self, code: &str, _: u64, has_whole: bool) -> Option<&'static str> {
        let coin = match code {
            "GBP" => "Pence",
            "CHF" => "Rappen",
            _ => "Cent",
        };
        (!has_whole).then_some(coin)
    }

    fn fraction(&self, rules: Rules, above: u64, below: u64) -> Option<String> {
        let part = match below {
            0 | 1 => return None,
            2 => if above == 1 { "halb" } else { "halbe" }.into(),
            _ => rules.ordinal(below, "")? + "l",
        };
        let part = part.strip_prefix("ein").filter(|_| [100, 1000].contains(&below)).unwrap_or(&part);
        Some(format!("{} {part}", rules.cardinal(above, Some("neuter"))))
    }

    fn day(&self, rules: Rules, day: u64, context: &Context) -> Option<String> {
        rules.ordinal(day, ending(context, ""))
    }

    fn clock(&self, rules: Rules, hour: u64, minute: u64) -> Option<String> {
        let minute = if minute > 0 { rules.count(minute) } else { String::new() };
        Some(rules.phrase([&rules.cardinal(hour, Some("masculine")), "Uhr", &minute]))
    }

    fn numeral(&self, rules: Rules, value: u64, context: &Context) -> Option<String> {
        if has_word(VOCABULARY.numeral_cues, &context.previous) {
            return Some(rules.count(value));
        }
        let is_woman = context.previous.ends_with('a') || has_word("elisabeth elizabeth margrethe", &context.previous);
        Some(format!("{} {}", if is_woman { "die" } else { "der" }, rules.ordinal(value, "")?))
    }

    fn is_year(&self, next_word: &str, context: &Context) -> bool {
        !is_capitalized(next_word) || has_word("jahr jahre jahres seit bis ab anno", &context.previous)
    }
}

/// Of an ordinal, by the words before it and the noun after it.
fn ending(context: &Context, noun: &str) -> &'static str {
    let (article, lower_case) = (&context.previous, noun.to_lowercase());
    let after_preposition = context.recent.get(1).is_some_and(|word| has_word(PREPOSITIONS, word));
    if has_word(OBLIQUE, article) || (has_word("der", article) && after_preposition) {
        "n"
    } else if has_word("der die das ins jede jeder", article) || German.form_before(noun) == Some("feminine") {
        ""
    } else if has_ending(NEUTER_ENDINGS, &lower_case) {
        "s"
    } else {
        "r"
    }
}
