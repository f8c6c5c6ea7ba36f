//! Compiles what speech needs of Unicode's CLDR, which npm installs at the versions in `package-lock.json`.

mod packages;
mod rules;
mod words;

use std::{collections::BTreeMap, env, fmt::Write, fs, path::PathBuf};

use packages::{Packages, Result, entries, text};

/// Each language that a model speaks and CLDR can spell numbers in, but English. A region is listed where a voice has it
/// and it writes numbers otherwise.
const TAGS: &str = "af ar bg ca cs cy da de el es es-419 es-AR es-MX et fa fi fr gu he hi hr hu hy id is it ja ka kk ko \
    lb lt lv ms ne nl no pl pt pt-PT ro ru sk sl sq sr sv sw ta th tr uk vi zh";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build");
    let packages = Packages::find()?;
    let mut code = String::new();
    let mut locales = String::new();
    for tag in TAGS.split_whitespace() {
        let own_rules = packages.has(&format!("cldr-rbnf/rbnf/{tag}")) && tag != "es-419";
        let rules_tag = if own_rules { tag } else { base(tag) };
        let name = format!("RULES_{}", rules_tag.to_uppercase().replace('-', "_"));
        if own_rules {
            writeln!(code, "static {name}: &str = {:?};", table(rules::compile(&packages, tag)?))?;
        }
        let words = table(words::compile(&packages, tag, rules_tag)?);
        writeln!(locales, "Locale {{ tag: {tag:?}, rules: Table({name}), words: Table({words:?}) }},")?;
    }
    writeln!(code, "static LOCALES: &[Locale] = &[{locales}];")?;
    writeln!(code, "static SHORT_CODES: Table = Table({:?});", table(short_codes(&packages)?))?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("locales.rs"), code)?)
}

fn base(tag: &str) -> &str {
    tag.split('-').next().unwrap_or(tag)
}

/// As `Table` reads it.
fn table(entries: BTreeMap<String, String>) -> String {
    entries.iter().map(|(key, value)| format!("{key}\t{value}\n")).collect()
}

/// The two-letter code of each language that also has one of three.
fn short_codes(packages: &Packages) -> Result<BTreeMap<String, String>> {
    let aliases = packages.read("cldr-core/supplemental/aliases", "/supplemental/metadata/alias/languageAlias")?;
    let pairs = entries(&aliases).map(|(long, alias)| (long.clone(), text(&alias["_replacement"])));
    Ok(pairs.filter(|(long, short)| long.len() == 3 && short.len() == 2).collect())
}
