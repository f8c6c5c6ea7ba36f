//! Packs a dictionary's entries. `format.rs` describes the result.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    Result,
    dictionary::{Entries, symbol_code},
    format::{BLOCK_ENTRIES, CONTEXTS, END, LEAF, byte_context, shared_context},
    table::Table,
};

const ALPHABET: usize = END as usize + 1;

/// A context, and the symbol that is coded in it.
type Event = (usize, u8);

/// Gives the code trees and the entries.
pub fn encode(entries: &Entries) -> Result<(Vec<u8>, Vec<u8>)> {
    let blocks = entries.chunks(BLOCK_ENTRIES).map(events_of).collect::<Result<Vec<_>>>()?;
    let mut counts = vec![[0; ALPHABET]; CONTEXTS];
    blocks.iter().flatten().for_each(|&(context, symbol)| counts[context][usize::from(symbol)] += 1);
    let mut links = vec![0; CONTEXTS];
    let mut paths = vec![vec![Vec::new(); ALPHABET]; CONTEXTS];
    for context in 0..CONTEXTS {
        links[context] = grow_tree(&counts[context], &mut links)?;
        find_paths(&links, links[context], &[], &mut paths[context]);
    }

    let (mut index, mut bytes) = (u32::try_from(blocks.len())?.to_le_bytes().to_vec(), Vec::new());
    for events in &blocks {
        index.extend(u32::try_from(bytes.len())?.to_le_bytes());
        let bits = events.iter().flat_map(|&(context, symbol)| &paths[context][usize::from(symbol)]);
        bytes.extend(bits.collect::<Vec<_>>().chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | bit)));
    }
    let (codes, packed): (Vec<u8>, _) =
        (links.into_iter().flat_map(u16::to_le_bytes).collect(), [index, bytes].concat());
    let table = Table { codes: &codes, entries: &packed };
    match entries.iter().find(|(key, sounds)| table.find(key).as_ref() != Some(sounds)) {
        Some((key, _)) => Err(format!("the entry for {key} does not read back").into()),
        None => Ok((codes, packed)),
    }
}

fn events_of(block: &[(String, String)]) -> Result<Vec<Event>> {
    let (mut events, mut previous, mut last_shared) = (Vec::new(), [Vec::new(), Vec::new()], 0);
    for (key, sounds) in block.iter().chain(block.last().into_iter().cycle()).take(BLOCK_ENTRIES) {
        let sounds = sounds.chars().map(symbol_code).collect::<Result<_>>()?;
        for (field, text) in [key.as_bytes().to_vec(), sounds].into_iter().enumerate() {
            if text.iter().any(|&byte| byte >= END) || text.len() >= ALPHABET {
                return Err(format!("the entry for {key} does not fit the format").into());
            }
            let shared = text.iter().zip(&previous[field]).take_while(|(new, old)| new == old).count();
            events.push((shared_context(field, last_shared), shared as u8));
            let rest =
                (shared..=text.len()).map(|at| (byte_context(field, &text[..at]), *text.get(at).unwrap_or(&END)));
            events.extend(rest);
            (previous[field], last_shared) = (text, shared as u8);
        }
    }
    Ok(events)
}

/// Adds the branches of a Huffman tree to `links`, and gives the link to its root.
fn grow_tree(counts: &[u32; ALPHABET], links: &mut Vec<u16>) -> Result<u16> {
    let leaves = counts.iter().zip(LEAF..).filter(|&(&count, _)| count > 0);
    let mut trees: BinaryHeap<_> = leaves.map(|(&count, leaf)| Reverse((count, leaf))).collect();
    while let Some(Reverse((count, rarest))) = trees.pop() {
        let Some(Reverse((next_count, next))) = trees.pop() else { return Ok(rarest) };
        let branch = u16::try_from(links.len()).ok().filter(|&at| at < LEAF).ok_or("the code trees are too large")?;
        links.extend([rarest, next]);
        trees.push(Reverse((count + next_count, branch)));
    }
    Ok(LEAF | u16::from(END))
}

/// Notes the bits that lead to each symbol under `link`.
fn find_paths(links: &[u16], link: u16, path: &[u8], paths: &mut [Vec<u8>]) {
    if link & LEAF != 0 {
        paths[usize::from(link & !LEAF)] = path.to_vec();
    } else {
        for bit in [0, 1] {
            find_paths(links, links[usize::from(link) + usize::from(bit)], &[path, &[bit]].concat(), paths);
        }
    }
}
