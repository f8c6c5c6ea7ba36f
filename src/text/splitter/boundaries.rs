//! The places where a sentence can be cut, and how good each is.

use crate::{
    PieceLimit,
    characters::is_unspaced,
    punctuation::is_closing,
    scanner::is_listed,
    token::{Kind, Token},
};

const CONJUNCTIONS: &str = "and but or so because which while when where although though if unless until that who";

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
