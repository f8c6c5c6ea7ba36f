//! One piece as a sequence of frames, whose steps requests can share.

use breeze_error::Result;
use breeze_nn::{Continuation, KvCache, Noise, sampling::Sampling};
use breeze_runtime::{Array, Sequence, Session};

use super::{
    choice::{Choice, Choices},
    model::BreezeModel,
};

#[derive(Clone, Copy)]
pub struct Settings {
    /// Of a frame's first code, and of its others.
    pub sampling: [Sampling; 2],
    pub guidance: f32,
    pub repetition_penalty: f32,
}

pub(super) struct Frames {
    pub backbone: Continuation,
    pub most_frames: usize,
    depth_cache: KvCache,
    settings: Settings,
    noise: Noise,
    penalties: Vec<f32>,
    made: usize,
    /// Whether the model ended the piece, rather than the limit.
    pub has_stopped: bool,
    /// For a conversion: the first codes of each frame, which are then not chosen.
    starts: Vec<Vec<usize>>,
}

impl Frames {
    pub fn new(
        model: &BreezeModel,
        session: &Session,
        backbone: Continuation,
        most_frames: usize,
        settings: Settings,
        noise: Noise,
    ) -> Result<Self> {
        Ok(Self {
            depth_cache: model.depth.lease_cache(session, backbone.cache.slots())?,
            backbone,
            most_frames,
            settings,
            noise,
            penalties: vec![1.0; model.backbone.logit_count()],
            made: 0,
            has_stopped: false,
            starts: Vec::new(),
        })
    }

    /// It then makes one frame for each of these, which are equally long.
    pub fn following(self, starts: Vec<Vec<usize>>) -> Self {
        Self { most_frames: starts.len(), starts, ..self }
    }

    fn given_codes(&self) -> usize {
        self.starts.first().map_or(1, Vec::len)
    }

    fn choice(&self, part: usize) -> Choice {
        let Settings { sampling, guidance, .. } = self.settings;
        Choice { sampling: sampling[part], noise: self.noise.at(self.made).at(part), guidance }
    }

    /// `frame` comes with its row.
    fn advance(&mut self, frame: Option<(Vec<usize>, Vec<f32>)>) -> Option<Vec<usize>> {
        self.has_stopped = frame.is_none();
        let (codes, row) = frame?;
        self.penalties[codes[0]] = self.settings.repetition_penalty;
        self.backbone.push(&row);
        self.made += 1;
        Some(codes)
    }
}

/// On a GPU the last member is repeated up to one of a few sizes, since each size's graph takes several frames' time to make.
fn padded(members: &[usize], slots_each: usize, session: &Session) -> Vec<usize> {
    let slots = members.len() * slots_each;
    let size = slots.next_power_of_two().min(slots.next_multiple_of(16)).min(session.most_slots()) / slots_each;
    let repeats = if session.device().is_cpu() { 0 } else { size.saturating_sub(members.len()) };
    members.iter().chain(members.last().into_iter().cycle().take(repeats)).copied().collect()
}

impl Sequence for Frames {
    type Model = BreezeModel;
    /// A frame's codes.
    type Item = Vec<usize>;

    fn slots(&self) -> usize {
        self.backbone.cache.slots()
    }

    fn has_ended(&self) -> bool {
        self.has_stopped || self.made >= self.most_frames
    }

    fn goes_with(&self, other: &Self) -> bool {
        let mut samplings = self.settings.sampling.iter().zip(&other.settings.sampling);
        (self.slots(), self.given_codes()) == (other.slots(), other.given_codes())
            && samplings.all(|(own, other)| own.goes_with(other))
    }

    async fn step(model: &BreezeModel, session: &Session, batch: &mut [Self]) -> Result<Vec<Option<Vec<usize>>>> {
        let Some(choices) = Choices::of(batch.iter().map(|member| member.choice(0))) else { return Ok(Vec::new()) };
        let (backbone, width) = (&model.backbone, model.backbone.decoder.width());
        let members: Vec<_> = batch.iter().map(|member| &member.backbone).collect();
        let hidden = backbone.decoder.advance(session, "backbone", &members).await?;

        let penalties = batch.iter().flat_map(|member| &member.penalties).copied().collect();
        let penalties = Array::from_rows(backbone.logit_count(), penalties);
        let firsts = backbone.choose(session, &Array::from_rows(width, hidden.concat()), &penalties, &choices).await?;

        let start_of =
            |index: usize| batch[index].starts.get(batch[index].made).map_or(&firsts[index..=index], Vec::as_slice);
        let going_on: Vec<usize> =
            (0..batch.len()).filter(|&index| start_of(index)[0] != model.config.end_code).collect();
        let mut frames = vec![None; batch.len()];
        let rows = padded(&going_on, batch[0].slots(), session);
        if let Some(choices) = Choices::of(rows.iter().map(|&index| batch[index].choice(1))) {
            let hidden = Array::from_rows(width, rows.iter().flat_map(|&index| &hidden[index]).copied().collect());
            let starts: Vec<_> = rows.iter().map(|&index| start_of(index)).collect();
            // Shared steps take turns, and so do all in a crowd.
            let has_turn = batch.len() > 1 || session.compute().crowd().runs_graphs_at_once();
            let shared = if has_turn { Some(model.depth.shared_cache(session, hidden.rows()).await?) } else { None };
            let cache = shared.as_deref().map_or(&batch[0].depth_cache, |shared| &shared.0);
            let completed = model.depth.complete(session, cache, &hidden, &starts, &choices).await?;
            for (&index, codes) in going_on.iter().zip(completed) {
                let row = session.timed("backbone", || backbone.embed(&codes))?;
                frames[index] = Some((codes, row));
            }
        }
        Ok(batch.iter_mut().zip(frames).map(|(member, frame)| member.advance(frame)).collect())
    }
}
