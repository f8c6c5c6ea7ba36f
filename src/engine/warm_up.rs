//! Spares the first request on a GPU the wait for kernels to load and for the graphs of its steps to be captured.

use std::{sync::atomic::Ordering, time::Duration};

use breeze_error::Result;
use breeze_models::{Context, SpeechOptions};
use breeze_task::Pause;
use breeze_text::Span;

use crate::{front_end::FrontEnd, loading::Core, planning::Discard};

/// A graph is captured in its second run, and the first frame has no step before it.
const FRAMES: usize = 4;
/// A request that comes this soon does the same work anyway, and would only be held up.
const GRACE: Duration = Duration::from_millis(50);

/// Speaks a few frames, unheard. Other models start at once, and some would have to download a voice.
pub(super) async fn warm_up(core: &Core, context: &Context) -> Result<()> {
    let model = &*core.shared.model;
    if !model.has_steps() || !core.compute.crowd().runs_graphs_at_once() {
        return Ok(());
    }
    context.session.pacer().pause(Pause::Waiting(GRACE)).await?;
    if core.has_spoken.load(Ordering::Relaxed) {
        return Ok(());
    }
    let others = [("maxFrames".into(), FRAMES.into()), ("watermark".into(), false.into())].into_iter().collect();
    let options = SpeechOptions { others, ..Default::default() };
    let _place = context.session.pacer().take_place().await?;
    let mut front_end = FrontEnd::new(model, &options, Default::default(), context).await?;
    let piece = front_end.piece_of(Span::Text("This is only a warm-up.".into())).await?;
    model.speaker(&options, context).await?.speak(&piece, &mut Discard).await
}
