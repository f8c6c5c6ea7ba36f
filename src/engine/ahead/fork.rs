//! One piece that is made ahead of its turn, and what it has given so far.

use std::{
    ops::Range,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use breeze_error::Result;
use breeze_models::{Output, Speaker};
use breeze_runtime::{Counted, Session};
use breeze_task::Pause;
use breeze_text::Piece;
use parking_lot::Mutex;

pub enum Event {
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
    Paused(Pause, Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>),
    /// `None` once the outcome has been taken.
    Over(Option<Result<()>>),
}

/// A speaker of its own, and the piece as that is to get it.
pub type Speech<'a> = (Box<dyn Speaker + 'a>, Piece);

pub struct Fork<'a> {
    pub piece: Arc<Piece>,
    session: &'a Session,
    kept: Kept,
    /// Locked for the length of a slice.
    work: Mutex<Work<'a>>,
    _permit: Counted<'a>,
}

impl<'a> Fork<'a> {
    /// A silent piece has no `speech`. A failure to start is its outcome.
    pub fn new(piece: Piece, speech: Result<Option<Speech<'a>>>, session: &'a Session, permit: Counted<'a>) -> Self {
        let kept = Kept::default();
        let work = match speech {
            Ok(Some((mut speaker, spoken))) => {
                let mut output = kept.clone();
                Work::Paused(Pause::Ready, Box::pin(async move { speaker.speak(&spoken, &mut output).await }))
            }
            no_speech => Work::Over(Some(no_speech.map(drop))),
        };
        Self { piece: Arc::new(piece), session, kept, work: Mutex::new(work), _permit: permit }
    }

    /// Between its slices. `None` once it is over.
    pub fn pause(&self) -> Option<Pause> {
        if let Work::Paused(pause, _) = *self.work.lock() { Some(pause) } else { None }
    }

    pub fn run_for(&self, time: Duration) {
        let (mut work, _running) = (self.work.lock(), self.session.enter());
        let Work::Paused(pause, future) = &mut *work else { return };
        self.session.pacer().begin_slice(time);
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Pending => *pause = self.session.pacer().last_pause(),
            Poll::Ready(outcome) => *work = Work::Over(Some(outcome)),
        }
    }

    /// What it has given since the last call, and then its outcome if it is over. It may be running meanwhile.
    pub fn take_results(&self) -> (Vec<Event>, Option<Result<()>>) {
        let outcome = match self.work.try_lock().as_deref_mut() {
            Some(Work::Over(outcome)) => outcome.take(),
            _ => None,
        };
        (std::mem::take(&mut self.kept.0.lock()), outcome)
    }
}
