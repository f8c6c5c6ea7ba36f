//! Every named model and voice, with no weights downloaded.

use breeze_error::Result;
use breeze_models::{FAMILIES, Location, repository_named};
use breeze_task::Control;
use breeze_text::languages::base_of;
use serde_json::{Value, json};

use crate::{
    prepare::ModelOptions,
    stored::{name_in, survey},
};

/// `CatalogEntry`s of index.d.ts. A `language` with a region leaves out the voices of other regions.
pub fn catalog(options: &ModelOptions, language: Option<&str>, control: &Control) -> Result<Value> {
    let region_of = |tag: &str| tag.split(['-', '_']).nth(1).map(str::to_ascii_lowercase);
    let is_wanted = |tag: &str| {
        language.is_none_or(|wanted| {
            base_of(tag) == base_of(wanted)
                && region_of(tag).zip(region_of(wanted)).is_none_or(|(own, wanted)| own == wanted)
        })
    };
    let (hub, stored, mut rows) = (options.hub(), survey(options)?, Vec::new());
    for family in FAMILIES {
        let offers = family.offers(&is_wanted, &hub, control)?;
        for offers in offers.chunk_by(|left, right| left.model == right.model) {
            let model = name_in(&stored, &offers[0].model)
                .and_then(|name| stored.get(&name))
                .filter(|model| model.is_whole(&hub));
            let Some(Ok(named)) = family.find_named(&offers[0].model) else { continue };
            let location =
                Location::Hub { hub: hub.clone(), repository: repository_named(named.repository)?, files: Vec::new() };
            let apart = family.published_voices(&location);
            for offer in offers {
                let file = apart.as_ref().zip(offer.voice.as_ref()).map(|(apart, voice)| (apart.file_of)(voice));
                let mut row = json!(offer);
                row["cached"] = model.is_some_and(|model| file.is_none_or(|file| model.has(&file, &hub))).into();
                rows.push(row);
            }
        }
    }
    Ok(rows.into())
}
