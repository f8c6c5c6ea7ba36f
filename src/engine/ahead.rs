//! Makes the coming pieces of a long text side by side, where the device has room for more than one: see
//! [`Speaker::fork`]. What each gives is kept until its turn, so the caller gets what it would get one by one.

use std::{
    collections::VecDeque,
    ops::Range,
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use breeze_error::Result;
use breeze_models::{Output, Speaker};
use breeze_runtime::{Counted, Session};
use breeze_task::Pause;
use breeze_text::Piece;
use parking_lot::Mutex;

use crate::{delivery::Delivery, pieces::Pieces};

/// Twice a usual slice, because each ends by waiting for the last of its graphs.
const ROUND: Duration = Duration::from_millis(20);

enum Event {
    Audio(Vec<f32>),
    Timing(usize, Range<f64>),
    Phoneme(char, Range<f64>),
    Warning(String),
}

#[derive(Clone, Default)]
struct Kept(Arc<Mutex<Vec<Event>>>);

impl Output for Kept {
    fn audio(&mut self, samples: Vec<f32>) -> Result<()> {
        self.0.lock().push(Event::Audio(samples));
        Ok(())
    }

    fn timing(&mut self, word: usize, seconds: Range<f64>) {
        self.0.lock().push(Event::Timing(word, seconds));
    }

    fn phoneme(&mut self, symbol: char, seconds: Range<f64>) {
        self.0.lock().push(Event::Phoneme(symbol, seconds));
    }

    fn warn(&mut self, warning: String) {
        self.0.lock().push(Event::Warning(warning));
    }
}

enum Work<'a> {
    Running(Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>),
    Over(Result<()>),
}

struct Fork<'a> {
    piece: Piece,
    session: &'a Session,
    kept: Kept,
    work: Mutex<Work<'a>>,
    _permit: Counted<'a>,
}

impl Fork<'_> {
    /// `None` once it is over.
    fn pause(&self) -> Option<Pause> {
        matches!(*self.work.lock(), Work::Running(_)).then(|| self.session.pacer().last_pause())
    }

    fn run_for(&self, time: Duration) {
        let (mut work, _running) = (self.work.lock(), self.session.enter());
        self.session.pacer().begin_slice(time);
        if let Work::Running(future) = &mut *work
            && let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            *work = Work::Over(outcome);
        }
    }
}

/// A session for each piece that may be under way. They are made when the first is needed.
#[derive(Default)]
pub struct Sessions(OnceLock<Vec<Session>>);

/// For the turn of one voice.
pub struct Ahead<'a> {
    session: &'a Session,
    sessions: &'a Sessions,
    voice: &'a Option<String>,
    forks: VecDeque<Fork<'a>>,
    started: usize,
    rounds: usize,
}

impl<'a> Ahead<'a> {
    pub fn new(session: &'a Session, sessions: &'a Sessions, voice: &'a Option<String>) -> Self {
        Self { session, sessions, voice, forks: VecDeque::new(), started: 0, rounds: 0 }
    }

    /// The piece that [`Self::speak_first`] is for.
    pub fn first(&self) -> Option<&Piece> {
        self.forks.front().map(|fork| &fork.piece)
    }

    /// Starts on as many pieces as are at hand and have room.
    pub async fn fill(
        &mut self,
        pieces: &mut Pieces<'_>,
        speaker: &mut (dyn Speaker + 'a),
        delivery: &mut Delivery<'_>,
    ) {
        let (compute, began) = (self.session.compute(), Instant::now());
        let most = compute.crowd().pieces_ahead;
        while self.forks.len() < most && delivery.has_eager_reader() && began.elapsed() < ROUND / 2 {
            let Some(permit) = compute.ahead.piece_ahead() else { return };
            // One piece alone gains nothing.
            let Some(next) = pieces.at_hand(self.voice, self.forks.is_empty()).await else {
                return;
            };
            let sessions = self.sessions.0.get_or_init(|| (0..most).map(|_| self.session.beside()).collect());
            let (session, kept, spoken) =
                (&sessions[self.started % most], Kept::default(), delivery.as_spoken(next, speaker));
            let work = match if spoken.is_silent() { None } else { Some(speaker.fork(&spoken, session).await) } {
                None => Work::Over(Ok(())),
                Some(Ok(None)) => return,
                Some(Err(error)) => Work::Over(Err(error)),
                Some(Ok(Some(mut fork))) => {
                    let mut output = kept.clone();
                    Work::Running(Box::pin(async move { fork.speak(&spoken, &mut output).await }))
                }
            };
            self.forks.extend(pieces.take_at_hand().map(|piece| Fork {
                piece,
                session,
                kept,
                work: Mutex::new(work),
                _permit: permit,
            }));
            self.started += 1;
        }
    }

    /// Delivers the first piece as it comes, and works on the others meanwhile.
    pub async fn speak_first(
        &mut self,
        pieces: &mut Pieces<'_>,
        speaker: &mut (dyn Speaker + 'a),
        delivery: &mut Delivery<'_>,
    ) -> Result<()> {
        while let Some(first) = self.forks.front() {
            let (is_over, events) = (first.pause().is_none(), std::mem::take(&mut *first.kept.0.lock()));
            for event in events {
                self.deliver(event, speaker, delivery).await?;
            }
            if is_over {
                break;
            }
            self.session.checkpoint().await?;
            self.fill(pieces, speaker, delivery).await;
            self.advance().await?;
        }
        match self.forks.pop_front() {
            Some(Fork { piece, work, .. }) if !piece.is_silent() => {
                if let Work::Over(outcome) = work.into_inner() {
                    outcome?;
                }
                speaker.pass_on(Vec::new(), true, delivery).await
            }
            _ => Ok(()),
        }
    }

    async fn deliver(&self, event: Event, speaker: &mut dyn Speaker, delivery: &mut Delivery<'_>) -> Result<()> {
        match event {
            Event::Audio(samples) => {
                for part in samples.chunks(delivery.most_at_once()) {
                    speaker.pass_on(part.into(), false, delivery).await?;
                    self.session.checkpoint().await?;
                }
            }
            Event::Timing(word, seconds) => delivery.timing(word, seconds),
            Event::Phoneme(symbol, seconds) => delivery.phoneme(symbol, seconds),
            Event::Warning(warning) => delivery.warn(warning),
        }
        Ok(())
    }

    /// One round of work. It leaves no piece in the middle of a graph, or of a step that others wait for.
    async fn advance(&mut self) -> Result<()> {
        self.rounds += 1;
        let (compute, pacer) = (self.session.compute(), self.session.pacer());
        let paused = |is_wanted: fn(Pause) -> bool| -> Vec<&Fork<'a>> {
            self.forks.iter().filter(|fork| fork.pause().is_some_and(is_wanted)).collect()
        };
        let (mut running, deadline) = (paused(|_| true), Instant::now() + ROUND);
        // One thread gains only from shared steps, so the pieces must stay level.
        if let (1, Some(first)) = (compute.crowd().threads_ahead, self.rounds.checked_rem(running.len())) {
            running.rotate_left(first);
        }
        let left = || deadline.saturating_duration_since(Instant::now());
        compute.run_beside(running.len(), deadline, |index| running[index].run_for(left()))?;
        let mut deadline = deadline + ROUND / 2;
        loop {
            let unfinished = paused(|pause| pause == Pause::MidGraph);
            if unfinished.is_empty() {
                break;
            }
            if Instant::now() >= deadline {
                pacer.pause(Pause::MidGraph).await?;
                deadline = Instant::now() + ROUND / 2;
            }
            compute.run_beside(unfinished.len(), deadline, |index| unfinished[index].run_for(Duration::ZERO))?;
        }
        let all_wait = running.iter().all(|fork| fork.pause() == Some(Pause::InStep));
        pacer.pause(if all_wait { Pause::InStep } else { Pause::Ready }).await
    }
}
