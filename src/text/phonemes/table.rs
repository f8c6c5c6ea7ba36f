//! Reads a dictionary where it lies. `format.rs` describes it. The build step reads back all that it writes with this.

use super::format::{BLOCK_ENTRIES, END, LEAF, SYMBOLS, byte_context, shared_context};

pub struct Table<'a> {
    /// The code trees.
    pub codes: &'a [u8],
    pub entries: &'a [u8],
}

impl Table<'_> {
    pub fn find(&self, word: &str) -> Option<String> {
        let (count, rest) = self.entries.split_first_chunk()?;
        let (index, blocks) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * size_of::<u32>())?;
        let (offsets, word) = (index.as_chunks().0, word.as_bytes());
        let block_at = |offset: &[u8; 4]| Block {
            codes: self.codes.as_chunks().0,
            bytes: blocks,
            bit: 8 * u32::from_le_bytes(*offset) as usize,
            last_shared: 0,
        };
        let (mut key, mut sounds) = (Vec::new(), Vec::new());
        let after =
            offsets.partition_point(|offset| block_at(offset).read_field(0, &mut key).is_some() && *key <= *word);

        let mut block = block_at(offsets.get(after.checked_sub(1)?)?);
        for _ in 0..BLOCK_ENTRIES {
            block.read_field(0, &mut key).filter(|()| *key <= *word)?;
            block.read_field(1, &mut sounds)?;
            if key == word {
                return sounds.iter().map(|&sound| SYMBOLS.get(usize::from(sound))).collect();
            }
        }
        None
    }
}

struct Block<'a> {
    codes: &'a [[u8; 2]],
    bytes: &'a [u8],
    bit: usize,
    last_shared: u8,
}

impl Block<'_> {
    /// Turns the previous entry's `text` into this one's.
    fn read_field(&mut self, field: usize, text: &mut Vec<u8>) -> Option<()> {
        self.last_shared = self.read_symbol(shared_context(field, self.last_shared))?;
        text.truncate(self.last_shared.into());
        loop {
            match self.read_symbol(byte_context(field, text))? {
                END => return Some(()),
                byte => text.push(byte),
            }
        }
    }

    fn read_symbol(&mut self, context: usize) -> Option<u8> {
        let mut link = u16::from_le_bytes(*self.codes.get(context)?);
        while link & LEAF == 0 {
            let branch = self.bytes.get(self.bit / 8)? >> (self.bit % 8) & 1;
            self.bit += 1;
            link = u16::from_le_bytes(*self.codes.get(usize::from(link) + usize::from(branch))?);
        }
        Some(link as u8)
    }
}
