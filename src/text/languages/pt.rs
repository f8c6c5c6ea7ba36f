//! Portuguese.

use super::common::{Habits, Rules, Vocabulary, has_ending, has_word};
use crate::context::Context;

static VOCABULARY: Vocabulary = Vocabulary {
    leading_words: "o a os as um uma do da dos das no na nos nas ao aos à às pelo pela de em com sem por para sobre entre \
        até desde e ou mas que porque quando como se seu sua meu minha",
    small_words: "é são era foi está estão estou sou há tem têm tenho pode posso quero vai não sim me te lhe eu você vocês \
        ele ela nós eles este esta isto esse essa isso muito mais menos também já aqui hoje ontem amanhã agora onde quem \
        quanto qual tudo todos bem olá oi obrigado obrigada bom boa tchau custa",
    titles: "dr.=doutor; dra.=doutora; sr.=senhor; sra.=senhora; srta.=senhorita; prof.=professor; profa.=professora; \
        eng.=engenheiro; sta.=santa; sto.=santo; av.=avenida; n.º=número; nº=número; n°=número; pág.=página; \
        cap.=capítulo; art.=artigo; tel.=telefone; ext.=extensão; aprox.=aproximadamente; p. ex.=por exemplo; \
        apto.=apartamento; exmo.=excelentíssimo; vs.=versus",
    abbreviations: "etc.=etcétera; a. c.=antes de Cristo; d. c.=depois de Cristo; ltda.=limitada; cia.=companhia",
    symbols: "&=e; +=mais; ==igual a; ×=vezes; *=vezes; ÷=dividido por; /=por; <=menor que; >=maior que; §=parágrafo; \
        @=arroba; %=por cento; €=euros; ±=mais ou menos",
    address_marks: "ponto,barra,arroba,hífen,sublinhado,dois pontos,interrogação,igual,e,cerquilha,mais,por cento,til",
    ordinal_suffixes: ".º=masculine; º=masculine; °=masculine; .ª=feminine; ª=feminine",
    numeral_cues: "século séculos capítulo tomo volume parte ato livro artigo número página fase linha sala",
    range: "a",
    score: "a",
    and: "e",
    over: "sobre",
    of: "de",
    half: ["e meio", "meio", "meia", ""],
    with_cents: "e",
    decimals_as_number: 0,
};
const FEMININE_ENDINGS: &str = "a as ção ções são sões dade dades gem gens tude tudes";
const FEMININE: &str = "vez vezes mulher mulheres noite noites parte partes classe classes chave chaves gente mão mãos \
    foto fotos moto motos flor flores lei leis luz luzes voz vozes rede redes série séries tarde tardes frase frases \
    fonte fontes espécie espécies mãe mães morte mortes razão razões equipe equipes árvore árvores irmã irmãs maçã maçãs \
    manhã manhãs colher colheres cor cores questão questões região regiões reunião reuniões isabel";
const MASCULINE: &str = "dia dias mapa mapas problema problemas tema temas sistema sistemas programa programas idioma \
    idiomas planeta planetas clima grama gramas quilograma quilogramas coração corações turistas atletas poemas";

pub struct Portuguese;

impl Habits for Portuguese {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn form_before(&self, noun: &str) -> Option<&'static str> {
        let by_ending = has_ending(FEMININE_ENDINGS, &noun.to_lowercase()) && !has_word(MASCULINE, noun);
        Some(if by_ending || has_word(FEMININE, noun) { "feminine" } else { "masculine" })
    }

    fn join(&self, number: String, _: &str) -> String {
        if has_ending("lhão lhões lião liões", &number) { number + " de" } else { number }
    }

    fn short_currency(&self, name: &'static str) -> &'static str {
        name.split(' ').next().unwrap_or(name)
    }

    fn cents(&self, code: &str, count: u64, _: bool) -> Option<&'static str> {
        Some(if code == "EUR" { ["cêntimo", "cêntimos"] } else { ["centavo", "centavos"] }[usize::from(count != 1)])
    }

    fn fraction(&self, rules: Rules, above: u64, below: u64) -> Option<String> {
        let part = match below {
            0 | 1 => return None,
            2 => "meio".into(),
            3 => "terço".into(),
            4..=10 | 100 | 1000 => rules.ordinal(below, "masculine")?,
            _ => return Some(format!("{} {} avos", rules.count(above), rules.count(below))),
        };
        Some(format!("{} {part}{}", rules.count(above), if above == 1 { "" } else { "s" }))
    }

    fn day(&self, rules: Rules, day: u64, _: &Context) -> Option<String> {
        rules.ordinal(day, "masculine").filter(|_| day == 1 && rules.locale.tag == "pt")
    }

    fn clock(&self, rules: Rules, hour: u64, minute: u64) -> Option<String> {
        let minute = if minute > 0 { format!("e {}", rules.count(minute)) } else { String::new() };
        Some(rules.phrase([
            &*rules.cardinal(hour, Some("feminine")),
            if hour == 1 { "hora" } else { "horas" },
            &minute,
        ]))
    }

    fn numeral(&self, rules: Rules, value: u64, context: &Context) -> Option<String> {
        let is_ordinal = value <= 10 && !has_word(VOCABULARY.numeral_cues, &context.previous);
        if is_ordinal { rules.ordinal(value, self.form_before(&context.previous)?) } else { Some(rules.count(value)) }
    }

    fn is_year(&self, next_word: &str, _: &Context) -> bool {
        !next_word.ends_with('s')
    }
}
