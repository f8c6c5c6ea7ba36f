//! A request's coming pieces, in order. A failure to read one comes in its place, after the speech before it.

use std::collections::VecDeque;

use breeze_error::Result;
use breeze_text::Piece;

use crate::{front_end::FrontEnd, phonemes::PhonemeSource, scheduling::mailbox::Mailbox};

pub struct Pieces<'a> {
    front_end: FrontEnd<'a>,
    mailbox: &'a Mailbox,
    phonemes: &'a PhonemeSource,
    read: VecDeque<Result<Piece>>,
}

impl<'a> Pieces<'a> {
    pub fn new(front_end: FrontEnd<'a>, mailbox: &'a Mailbox, phonemes: &'a PhonemeSource) -> Self {
        Self { front_end, mailbox, phonemes, read: VecDeque::new() }
    }

    /// Waits for the next piece, and leaves it there. `None` after the last.
    pub async fn peek(&mut self) -> Result<Option<&Piece>> {
        let next = match self.read.pop_front() {
            Some(read) => Some(read?),
            None => self.front_end.next_piece(self.mailbox, self.phonemes).await?,
        };
        let Some(next) = next else { return Ok(None) };
        self.read.push_front(Ok(next));
        Ok(self.read.front().and_then(|piece| piece.as_ref().ok()))
    }

    /// Waits for the next piece, and takes it if it is in this voice.
    pub async fn next_in(&mut self, voice: &Option<String>) -> Result<Option<Piece>> {
        let is_own = self.peek().await?.is_some_and(|piece| piece.style.voice == *voice);
        Ok(is_own.then(|| self.take_at_hand()).flatten())
    }

    /// The next piece, if it is in this voice and needs no wait for text. With `unless_last`, more must follow it.
    pub async fn at_hand(&mut self, voice: &Option<String>, unless_last: bool) -> Option<&Piece> {
        while self.read.len() <= usize::from(unless_last) && self.read.back().is_none_or(Result::is_ok) {
            let Some(next) = self.front_end.piece_at_hand(self.mailbox, self.phonemes).await.transpose() else { break };
            self.read.push_back(next);
        }
        let is_last = self.read.len() == 1 && self.front_end.has_all_text();
        self.read.front()?.as_ref().ok().filter(|piece| piece.style.voice == *voice && !(unless_last && is_last))
    }

    /// Takes the piece that has just been looked at.
    pub fn take_at_hand(&mut self) -> Option<Piece> {
        self.read.pop_front()?.ok()
    }
}
