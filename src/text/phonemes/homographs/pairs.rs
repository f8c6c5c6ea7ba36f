//! The homographs that the classifier knows.

/// Their second reading is the verb. They share what is learned about the places where verbs stand.
pub const VERB_PAIRS: &str = "abstract abuse abuses addict advocate affect affiliate aggregate alternate analyses \
    animate appropriate approximate articulate associate attribute buffet close combine compact compound compress \
    conduct confines conflict conglomerate conjugate conscript console consort construct consummate contest contract \
    contrast converse convert convict coordinate correlate decrease defect degenerate delegate deliberate desert \
    deviate diagnoses diffuse discard discharge discount document dove duplicate elaborate entrance escort estimate \
    excuse expatriate exploit export expose extract fragment frequent graduate house impact implant implement import \
    incense incline increase increment initiate insert instrument insult interchange intimate intrigue invert invite \
    isolate laminate live lives misuse moderate moped mouth object ornament overthrow perfect perfume permit pervert \
    pigment postulate precipitate predicate present produce progress project protest rebel record recount refund \
    refuse reject rerelease resume retard separate subject subordinate supplement suspect syndicate tear transform \
    transplant transport upset use uses wind winds wound";
/// Their second reading has another meaning, and the dictionary tags it `OTHER`.
pub const OTHER_PAIRS: &str = "aged august axes bass blessed bologna bow celtic content invalid jesus job lead learned \
    mate minute mobile nestle pasty polish ravel read reading rodeo row sake sow";
