//! From the caller's memory options to a plan: what is asked for, the dry run, and sharding when memory is short.

use std::{ops::Range, sync::Arc};

use breeze_catalog::shared::SharedModel;
use breeze_error::{Result, ensure};
use breeze_models::{Context, Output, SpeechOptions};
use breeze_runtime::{BudgetOption, Demand, Device, MemoryMode, MemoryPlan, MemoryRequest, PerSide, variable};
use breeze_system::{log, memory::megabytes};
use serde::Deserialize;

use crate::front_end::FrontEnd;

/// A model whose weights take under this share of the available memory is loaded without a dry run.
const ROOMY_SHARE: f64 = 0.5;
/// What a model may take of the available memory by itself.
const AUTOMATIC_SHARE: f64 = 0.9;
/// Ordinary English, repeated up to the longest piece.
const FILLER: &str =
    "the children watched from the garden and wondered whether it would stay warm enough for a picnic ";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MemoryOptions {
    pub memory_mode: Option<String>,
    pub sharding: Option<bool>,
}

impl MemoryOptions {
    pub fn request(&self, budget: Option<&BudgetOption>) -> Result<MemoryRequest> {
        let mode = self.memory_mode.clone().or_else(|| variable("BREEZE_MEMORY_MODE"));
        let mode = mode.map_or(Ok(MemoryMode::Standard), |name| name.trim().parse())?;
        Ok(MemoryRequest { mode, budget: BudgetOption::resolve(budget)? })
    }

    fn shards(&self) -> bool {
        self.sharding.unwrap_or(true)
    }

    /// With no mode or budget: whether the model can be loaded whole without a dry run.
    pub(super) fn surely_fits(&self, model: &Arc<SharedModel>, device: Device) -> bool {
        let roomy = || (model.weight_bytes() as f64) < device.available_bytes() as f64 * ROOMY_SHARE;
        !self.shards() || Arc::strong_count(model) > 1 || roomy()
    }

    /// The request, with the available memory as the budget wherever it has none and the model would not fit.
    pub(super) fn bounded(&self, mut request: MemoryRequest, demand: &Demand) -> Result<MemoryRequest> {
        let device = demand.device;
        let unbounded = MemoryPlan::new(MemoryRequest { budget: PerSide::default(), ..request }, demand)?;
        let peaks = PerSide { host: unbounded.peak_host_bytes, gpu: unbounded.peak_gpu_bytes };
        for side in [Device::cpu()?, device] {
            let (peak, available) = (*peaks.of(side), (side.available_bytes() as f64 * AUTOMATIC_SHARE) as usize);
            let budget = request.budget.of_mut(side);
            if let Some(budget) = budget.filter(|_| !self.shards()) {
                let [peak_text, budget_text] = [peak, budget].map(megabytes);
                ensure!(
                    peak <= budget,
                    MemoryBudget,
                    "Without sharding this model needs {peak_text} on {}, and the budget is {budget_text}",
                    side.name()
                );
            } else if budget.is_none() && self.shards() && peak > available {
                log!("{} has {} to spare, so the model is sharded", side.name(), megabytes(available));
                *budget = Some(available);
            }
        }
        Ok(request)
    }
}

/// What is planned for. An engine plans for the default: one request with the model's longest piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Workload {
    pub max_frames: Option<usize>,
    pub concurrency: Option<usize>,
}

impl Workload {
    /// Speaks one longest piece. The context's session is a dry one.
    pub(super) async fn rehearse(&self, shared: &SharedModel, context: &Context) -> Result<Demand> {
        let model = &*shared.model;
        let options = |phonemes| SpeechOptions {
            phonemes,
            others: self.max_frames.iter().map(|&frames| ("maxFrames".into(), frames.into())).collect(),
            ..Default::default()
        };
        let (from_text, from_phonemes) = (options(false), options(true));
        let mut front_end = match FrontEnd::new(model, &from_text, Default::default(), context).await {
            // A voice whose language cannot be phonemised.
            Err(_) if model.info().options.contains(&"phonemes") => {
                FrontEnd::new(model, &from_phonemes, Default::default(), context).await
            }
            front_end => front_end,
        }?;
        let mut speaker = model.speaker(&from_text, context).await?;
        speaker.speak(&front_end.longest_piece(FILLER).await?, &mut Discard).await?;
        let stages = shared.stages.iter().map(|(stage, _)| stage.clone()).collect();
        context.session.take_demand(stages, shared.table_bytes, self.concurrency.unwrap_or(1).max(1))
    }
}

pub(super) struct Discard;

impl Output for Discard {
    fn audio(&mut self, _samples: Vec<f32>) -> Result<()> {
        Ok(())
    }

    fn timing(&mut self, _word: usize, _seconds: Range<f64>) {}

    fn warn(&mut self, _warning: String) {}
}
