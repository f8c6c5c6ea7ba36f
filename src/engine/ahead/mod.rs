//! Makes the coming pieces of a long text side by side, where the device has room for more than one: see
//! [`Speaker::fork`]. What each gives is kept until its turn, so the caller gets what it would get one by one.

mod fork;
mod rounds;

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use breeze_error::Result;
use breeze_models::{Output, Speaker};
use breeze_runtime::Session;
use breeze_text::Piece;
use fork::{Event, Fork};
pub use rounds::Rounds;

use crate::{delivery::Delivery, pieces::Pieces};

/// A session for each piece that may be under way. They are made when the first is needed.
#[derive(Default)]
pub struct Sessions(OnceLock<Vec<Session>>);

/// For the turn of one voice, within [`Rounds::around`].
pub struct Ahead<'r, 'a> {
    rounds: &'r Rounds<'a>,
    sessions: &'a Sessions,
    voice: &'r Option<String>,
    started: usize,
}

impl<'r, 'a> Ahead<'r, 'a> {
    pub fn new(rounds: &'r Rounds<'a>, sessions: &'a Sessions, voice: &'r Option<String>) -> Self {
        Self { rounds, sessions, voice, started: 0 }
    }

    /// The piece that [`Self::speak_first`] is for. If none is under way, it tries to start some.
    pub async fn first(
        &mut self,
        pieces: &mut Pieces<'_>,
        speaker: &mut (dyn Speaker + 'a),
        delivery: &mut Delivery<'_>,
    ) -> Option<Arc<Piece>> {
        if self.under_way() == 0 {
            self.fill(pieces, speaker, delivery).await;
        }
        self.rounds.forks.lock().front().map(|fork| fork.piece.clone())
    }

    /// Delivers the first piece as it comes, and starts on others meanwhile.
    pub async fn speak_first(
        &mut self,
        pieces: &mut Pieces<'_>,
        speaker: &mut (dyn Speaker + 'a),
        delivery: &mut Delivery<'_>,
    ) -> Result<()> {
        let Some(first) = self.rounds.forks.lock().front().cloned() else { return Ok(()) };
        loop {
            let (events, outcome) = first.take_results();
            for event in events {
                self.deliver(event, speaker, delivery).await?;
            }
            if let Some(outcome) = outcome {
                self.rounds.forks.lock().pop_front();
                outcome?;
                return if first.piece.is_silent() {
                    Ok(())
                } else {
                    speaker.pass_on(Vec::new(), true, delivery).await
                };
            }
            self.fill(pieces, speaker, delivery).await;
            self.rounds.wait().await?;
        }
    }

    fn under_way(&self) -> usize {
        self.rounds.forks.lock().len()
    }

    /// Starts on as many pieces as are at hand and have room, for the time that this slice has left.
    async fn fill(&mut self, pieces: &mut Pieces<'_>, speaker: &mut (dyn Speaker + 'a), delivery: &mut Delivery<'_>) {
        let own = self.rounds.session;
        let (most, deadline) = (own.compute().crowd().pieces_ahead, own.pacer().end_of_slice());
        while self.under_way() < most && delivery.has_eager_reader() {
            let Some(permit) = own.compute().ahead.piece_ahead() else { return };
            // One piece alone gains nothing.
            let Some(next) = pieces.at_hand(self.voice, self.under_way() == 0).await else { return };
            let sessions = self.sessions.0.get_or_init(|| (0..most).map(|_| own.beside()).collect());
            let (session, spoken) = (&sessions[self.started % most], delivery.as_spoken(next, speaker));
            let speech = match if spoken.is_silent() { None } else { Some(speaker.fork(&spoken, session).await) } {
                None => Ok(None),
                Some(Ok(None)) => return,
                Some(forked) => forked.map(|speaker| speaker.zip(Some(spoken))),
            };
            let fork = pieces.take_at_hand().map(|piece| Arc::new(Fork::new(piece, speech, session, permit)));
            self.rounds.forks.lock().extend(fork);
            self.started += 1;
            if Instant::now() >= deadline {
                return;
            }
        }
    }

    async fn deliver(&self, event: Event, speaker: &mut dyn Speaker, delivery: &mut Delivery<'_>) -> Result<()> {
        match event {
            Event::Audio(samples) => {
                for part in samples.chunks(delivery.most_at_once()) {
                    speaker.pass_on(part.into(), false, delivery).await?;
                    self.rounds.session.checkpoint().await?;
                }
            }
            Event::Timing(word, seconds) => delivery.timing(word, seconds),
            Event::Phoneme(symbol, seconds) => delivery.phoneme(symbol, seconds),
            Event::Warning(warning) => delivery.warn(warning),
        }
        Ok(())
    }
}
