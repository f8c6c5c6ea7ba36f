//! Spanish.

use super::common::{Habits, Rules, Vocabulary, has_ending, has_word};
use crate::context::Context;

static VOCABULARY: Vocabulary = Vocabulary {
    leading_words: "el la los las un una unos unas del al de en a con sin por para sobre entre hasta desde hacia y e o u \
        pero que porque cuando como si su sus mi mis tu tus",
    small_words: "es son era fue está están estoy estás soy eres hay ha han he tiene tienen tengo puede puedo quiero va \
        no sí se me te le lo les nos yo tú él ella usted este esta esto ese esa eso muy más menos también ya aquí hoy \
        ayer mañana ahora qué cómo dónde cuándo cuánto quién todo todos bien hola gracias buenos buenas adiós cuesta",
    titles: "dr.=doctor; dra.=doctora; sr.=señor; sra.=señora; srta.=señorita; sres.=señores; dña.=doña; prof.=profesor; \
        ing.=ingeniero; lic.=licenciado; sta.=santa; sto.=santo; avda.=avenida; av.=avenida; pza.=plaza; c/=calle; \
        esq.=esquina; núm.=número; n.º=número; nº=número; n°=número; pág.=página; págs.=páginas; cap.=capítulo; \
        art.=artículo; tel.=teléfono; ext.=extensión; aprox.=aproximadamente; p. ej.=por ejemplo; vs.=versus; \
        lun.=lunes; mié.=miércoles; jue.=jueves; vie.=viernes; vier.=viernes; sáb.=sábado; dom.=domingo",
    abbreviations: "etc.=etcétera; ud.=usted; uds.=ustedes; ee. uu.=Estados Unidos; a. c.=antes de Cristo; \
        d. c.=después de Cristo; a. m.=de la mañana; p. m.=de la tarde; dpto.=departamento; cía.=compañía; seg.=segundos; seg=segundos",
    symbols: "&=y; +=más; ==igual a; ×=por; *=por; ÷=entre; /=entre; <=menor que; >=mayor que; §=sección; @=arroba; \
        %=por ciento; €=euros; ±=más menos",
    address_marks: "punto,barra,arroba,guion,guion bajo,dos puntos,interrogación,igual,y,almohadilla,más,por ciento,virgulilla",
    ordinal_suffixes: ".º=masculine; º=masculine; .°=masculine; °=masculine; .ª=feminine; ª=feminine; \
        .ᵉʳ=masculine-adjective; .er=masculine-adjective; er=masculine-adjective; ro=masculine; do=masculine; \
        to=masculine; mo=masculine; vo=masculine; no=masculine; ra=feminine; da=feminine; ta=feminine; ma=feminine; \
        va=feminine; na=feminine",
    numeral_cues: "siglo siglos capítulo tomo volumen parte acto libro artículo número página fase línea sala",
    range: "a",
    score: "a",
    and: "y",
    over: "sobre",
    of: "de",
    half: ["y medio", "medio", "media", ""],
    with_cents: "con",
    decimals_as_number: 2,
};
const FEMININE_ENDINGS: &str = "a as ión iones dad dades tad tades tud tudes umbre umbres";
const FEMININE: &str = "vez veces mujer mujeres noche noches parte partes clase clases calle calles llave llaves gente \
    mano manos foto fotos moto motos flor flores ley leyes luz luces voz voces red redes imagen imágenes serie series \
    tarde tardes frase frases fuente fuentes especie especies madre madres muerte muertes razón razones nube nubes isabel";
const MASCULINE: &str = "día días mapa mapas problema problemas tema temas sistema sistemas programa programas idioma \
    idiomas planeta planetas clima millón millones billón billones avión aviones camión camiones córdoba córdobas balboa \
    balboas turistas atletas poemas";

pub struct Spanish;

impl Habits for Spanish {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn form_before(&self, noun: &str) -> Option<&'static str> {
        let by_ending = has_ending(FEMININE_ENDINGS, &noun.to_lowercase()) && !has_word(MASCULINE, noun);
        Some(if by_ending || has_word(FEMININE, noun) { "feminine" } else { "masculine" })
    }

    fn join(&self, number: String, _: &str) -> String {
        if has_ending("llón llones", &number) { number + " de" } else { number }
    }

    fn short_currency(&self, name: &'static str) -> &'static str {
        name.split(' ').next().unwrap_or(name)
    }

    fn cents(&self, code: &str, count: u64, _: bool) -> Option<&'static str> {
        let forms = match code {
            "EUR" | "CHF" => ["céntimo", "céntimos"],
            "GBP" => ["penique", "peniques"],
            _ => ["centavo", "centavos"],
        };
        Some(forms[usize::from(count != 1)])
    }

    fn fraction(&self, rules: Rules, above: u64, below: u64) -> Option<String> {
        let part = match below {
            0 | 1 => return None,
            2 => "medio".into(),
            3 => "tercio".into(),
            4..=10 | 100 | 1000 | 1_000_000 => rules.ordinal(below, "masculine")?.replace("un ", ""),
            11..100 => {
                let joined = rules.cardinal(below, Some("masculine")).replace(" y ", "i");
                let plain = joined.replace('é', "e").replace('ó', "o").replace('ú', "u");
                format!("{}avo", plain.trim_end_matches('a'))
            }
            _ => return Some(rules.phrase([&rules.count(above), VOCABULARY.over, &rules.count(below)])),
        };
        Some(format!("{} {part}{}", rules.cardinal(above, Some("masculine")), if above == 1 { "" } else { "s" }))
    }

    fn day(&self, rules: Rules, day: u64, _: &Context) -> Option<String> {
        rules.ordinal(day, "masculine").filter(|_| day == 1)
    }

    fn clock(&self, rules: Rules, hour: u64, minute: u64) -> Option<String> {
        let minute = if minute > 0 { format!("y {}", rules.count(minute)) } else { String::new() };
        Some(rules.phrase([rules.cardinal(hour, Some("feminine")), minute]))
    }

    fn numeral(&self, rules: Rules, value: u64, context: &Context) -> Option<String> {
        let is_ordinal = value <= 10 && !has_word(VOCABULARY.numeral_cues, &context.previous);
        if is_ordinal { rules.ordinal(value, self.form_before(&context.previous)?) } else { Some(rules.count(value)) }
    }

    fn is_year(&self, next_word: &str, _: &Context) -> bool {
        !next_word.ends_with('s')
    }
}
