//! The places where a sentence can be cut, and how good each is.

use crate::{
    PieceLimit,
    characters::is_unspaced,
    punctuation::is_closing,
    scanner::is_listed,
    token::{Kind, Token},
};

const CONJUNCTIONS: &str = "and but or so because which while when where although though if unless until that who";
/// These nearly always open a clause, so a speaker may pause before them. "And" may join two words, and "that" point at one.
const OPENERS: &str = "but because which while when where whereas although unless until";
/// So do these, if a subject follows.
const WEAK_OPENERS: &str = "and or so if that as before after since";
const SUBJECTS: &str = "i we he she they nobody everybody everyone somebody someone";
/// An opener after one of these belongs with it, as in "in which" and "even if".
const CLINGING: &str = "and or but so even only just not of in on at by to for with from about through such now than";

/// Places to cut, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    BeforeMark,
    InsideWord,
    Word,
    Conjunction,
    Comma,
    Break,
    Sentence,
}

/// The index of the token that should start the next piece. There are at least two, and together they are too heavy.
pub fn best_cut(tokens: &[Token], limit: PieceLimit) -> usize {
    let best = boundaries(tokens, limit).max_by_key(|&(index, weight, boundary)| {
        // A good boundary is worth a short piece, but not a scrap.
        let is_scrap = weight < limit.max_weight / 4;
        (if is_scrap { boundary.min(Boundary::Word) } else { boundary }, index)
    });
    best.map_or(1, |(index, ..)| index)
}

/// The index of the space before the first clause that starts after `least` weight.
pub fn first_clause_start(tokens: &[Token], limit: PieceLimit, least: usize) -> Option<usize> {
    let is = |list, index: usize| tokens.get(index).is_some_and(|token| is_listed(list, &token.spoken.to_lowercase()));
    let opens = |index: usize| is(OPENERS, index) || (is(WEAK_OPENERS, index) && is(SUBJECTS, index + 2));
    let mut gaps =
        boundaries(tokens, limit).filter(|&(index, weight, _)| weight >= least && tokens[index].kind == Kind::Space);
    gaps.find(|&(index, ..)| tokens[index - 1].kind.is_word() && !is(CLINGING, index - 1) && opens(index + 1))
        .map(|(index, ..)| index)
}

/// Each place to cut the tokens: the index after it, the weight before it, and how good it is.
fn boundaries(tokens: &[Token], limit: PieceLimit) -> impl Iterator<Item = (usize, usize, Boundary)> {
    let mut weight = 0_usize;
    let mut last_visible = Kind::Space;
    tokens.iter().zip(tokens.iter().skip(1)).enumerate().map(move |(index, (before, after))| {
        weight = weight.saturating_add(limit.weigh(&before.spoken));
        if before.kind != Kind::Space {
            last_visible = before.kind;
        }
        let at_gap = before.kind == Kind::Space || after.kind == Kind::Space;
        let boundary = match last_visible {
            _ if is_closing(&after.spoken) => Boundary::BeforeMark,
            Kind::Stop => Boundary::Sentence,
            Kind::Break => Boundary::Break,
            Kind::Comma => Boundary::Comma,
            _ if at_gap && is_listed(CONJUNCTIONS, &after.spoken) => Boundary::Conjunction,
            _ if at_gap || after.spoken.starts_with(is_unspaced) => Boundary::Word,
            _ => Boundary::InsideWord,
        };
        (index + 1, weight, boundary)
    })
}
