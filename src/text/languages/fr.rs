//! French.

use super::common::{Habits, Rules, Vocabulary, has_ending, has_word};
use crate::context::Context;

static VOCABULARY: Vocabulary = Vocabulary {
    leading_words: "le la les un une du des au aux de à en dans avec sans par pour sur sous entre vers chez depuis et ou \
        mais que qui parce quand comme si son sa ses mon ma mes votre vos notre ce cet cette ces",
    small_words: "est sont était été suis êtes a ont ai avez fait peut va ne pas je tu il elle on nous vous ils elles se \
        me te y c j qu l d n ça cela très plus moins aussi déjà ici hier demain maintenant où comment pourquoi combien \
        quel quelle tout tous bien oui non bonjour bonsoir salut merci voici voilà coûte",
    titles: "M.=monsieur; MM.=messieurs; Mme=madame; Mmes=mesdames; Mlle=mademoiselle; Mᵐᵉ=madame; Mˡˡᵉ=mademoiselle; \
        Dr.=docteur; Dr=docteur; Dʳ=docteur; Pr=professeur; Mgr=monseigneur; Ste=sainte; St=saint; av. j.-c.=avant Jésus-Christ; \
        av.=avenue; bd=boulevard; n°=numéro; nº=numéro; p. ex.=par exemple; c.-à-d.=c'est-à-dire; cf.=voir; \
        env.=environ; chap.=chapitre; tél.=téléphone; vs=versus",
    abbreviations: "etc.=et cetera; apr. j.-c.=après Jésus-Christ; s. v. p.=s'il vous plaît; svp=s'il vous plaît; \
        rdv=rendez-vous; Cie=compagnie",
    symbols: "&=et; +=plus; ==égale; ×=fois; *=fois; ÷=divisé par; /=sur; <=inférieur à; >=supérieur à; §=paragraphe; \
        @=arobase; %=pour cent; €=euros; ±=plus ou moins",
    address_marks: "point,slash,arobase,tiret,tiret bas,deux-points,point d'interrogation,égal,et,dièse,plus,pour cent,tilde",
    ordinal_suffixes: "er=masculine; ᵉʳ=masculine; re=feminine; ère=feminine; ʳᵉ=feminine; e=masculine; ᵉ=masculine; \
        ème=masculine; eme=masculine; ième=masculine; è=masculine; es=masculine-plural; èmes=masculine-plural; \
        °=masculine",
    numeral_cues: "siècle chapitre tome volume partie acte livre article numéro page phase ligne salle",
    range: "à",
    score: "à",
    and: "et",
    over: "sur",
    of: "de",
    half: ["et demi", "un demi", "une demie", ""],
    with_cents: "",
    decimals_as_number: 3,
};
/// Only "un" and "une" differ. Of the nouns in -e, these endings are mostly masculine.
const MASCULINE_ENDINGS: &str = "age ège isme ème ome ôme amme ètre itre cle iste aire oire phone cule ymbole";
const MASCULINE: &str = "homme livre groupe nombre membre verre arbre exemple monde véhicule titre ordre compte poste \
    site texte rôle risque service kilomètre degré café marché comité côté été musée lycée élève frère père dimanche";
const FEMININE_ENDINGS: &str = "e té tié ion son";
const FEMININE: &str = "fois nuit main fleur eau image page plage histoire victoire affaire part voix loi clé mer fin";

pub struct French;

impl Habits for French {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn form_before(&self, noun: &str) -> Option<&'static str> {
        let lower_case = noun.to_lowercase();
        let singular = lower_case.strip_suffix('s').unwrap_or(&lower_case);
        let is_masculine = has_ending(MASCULINE_ENDINGS, singular)
            || has_word(MASCULINE, singular)
            || has_ending("llion avion camion", singular);
        let is_feminine =
            has_word(FEMININE, singular) || noun == "fois" || (has_ending(FEMININE_ENDINGS, singular) && !is_masculine);
        Some(if is_feminine { "feminine" } else { "masculine" })
    }

    fn join(&self, number: String, noun: &str) -> String {
        match has_ending("llion llions lliard lliards", &number) {
            true if noun.starts_with(['a', 'e', 'é', 'i', 'o', 'u', 'h']) => number + " d'",
            true => number + " de",
            false => number,
        }
    }

    fn short_currency(&self, name: &'static str) -> &'static str {
        name.split(' ').next().unwrap_or(name)
    }

    fn cents(&self, code: &str, count: u64, has_whole: bool) -> Option<&'static str> {
        let forms = if code == "GBP" { ["penny", "pence"] } else { ["centime", "centimes"] };
        (!has_whole).then_some(forms[usize::from(count != 1)])
    }

    fn fraction(&self, rules: Rules, above: u64, below: u64) -> Option<String> {
        let part = match below {
            0 | 1 => return None,
            2 => "demi".into(),
            3 => "tier".into(),
            4 => "quart".into(),
            // Marks are out of twenty.
            _ if below == 20 || above > below => {
                return Some(rules.phrase([&rules.count(above), VOCABULARY.over, &rules.count(below)]));
            }
            _ => rules.ordinal(below, "masculine")?,
        };
        Some(format!("{} {part}{}", rules.count(above), if above > 1 || below == 3 { "s" } else { "" }))
    }

    fn day(&self, rules: Rules, day: u64, _: &Context) -> Option<String> {
        rules.ordinal(day, "masculine").filter(|_| day == 1)
    }

    fn clock(&self, rules: Rules, hour: u64, minute: u64) -> Option<String> {
        let minute = if minute > 0 { rules.cardinal(minute, Some("feminine")) } else { String::new() };
        Some(rules.phrase([
            &*rules.cardinal(hour, Some("feminine")),
            if hour < 2 { "heure" } else { "heures" },
            &minute,
        ]))
    }

    fn numeral(&self, rules: Rules, value: u64, _: &Context) -> Option<String> {
        Some(rules.count(value))
    }

    fn telephone(&self, rules: Rules, group: &str) -> Option<String> {
        let pair = |pair: &[u8]| {
            let pair = String::from_utf8_lossy(pair);
            pair.parse()
                .ok()
                .filter(|&number| number >= 10)
                .map_or_else(|| rules.digits(&pair), |number| rules.count(number))
        };
        group.len().is_multiple_of(2).then(|| rules.phrase(group.as_bytes().chunks(2).map(pair)))
    }

    /// CLDR has the older "dix-neuf cent".
    fn is_year(&self, _: &str, _: &Context) -> bool {
        false
    }
}
