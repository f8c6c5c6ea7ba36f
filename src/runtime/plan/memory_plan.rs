//! Decides which weights stay in memory, from a dry run of the real graphs. No model knows of it.

use std::{collections::HashSet, str::FromStr, sync::Arc};

use breeze_error::{Error, Result, error};
use breeze_system::{MOST_RECYCLED_BYTES, log, memory::megabytes};
use serde::Serialize;

use super::{
    crowd::{Crowd, MOST_GPU_PLACES, POOL_THREADS, USUAL_PLACES},
    ledger::{LEAST_SHARED, Ledger, Limit, PerSide, Room, over_budget},
    paging::WindowSize,
    rehearsal::Rehearsal,
};
use crate::{Device, Stage, Weight, tensors::stage::SMALLEST_PAGED};

/// The code of the addon and of ggml, the dictionary, thread stacks and the heap's slack, as measured from before the
/// addon loads.
const HOST_OVERHEAD: usize = 21 << 20;
/// A thread's cache, for each of the four in libuv's pool and each that helps one of them to compute.
const THREAD_OVERHEAD: usize = 1 << 20;
/// A weight is idle if it is read once a piece. Uploading is cheaper than packing, so on a GPU it is also idle if most
/// weights are read this many times as often, as a language model's are against its vocoder's.
const GPU_IDLE_RATIO: usize = 3;
/// ggml's scratch pool, captured graphs and the kernels that the driver loads: on CUDA 121 MB for Breeze, 158 for Kokoro.
const GPU_OVERHEAD: usize = 160 << 20;
/// Of that, what each further stream of work takes again: a scratch pool, and cuBLAS's workspace.
const STREAM_OVERHEAD: usize = 48 << 20;
/// What a GPU's driver takes on the host for those.
const DRIVER_OVERHEAD: usize = 8 << 20;
/// A plan that pages anyway makes room for a second request, if that takes at most one part in this many of the budget.
/// A newcomer then need not wait for the end of another's piece.
const CHEAP_PLACE_SHARE: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryMode {
    #[default]
    Standard,
    LowCpuRam,
    LowGpuVram,
    AllOn,
}

impl FromStr for MemoryMode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "standard" => Ok(Self::Standard),
            "low_cpu_ram" => Ok(Self::LowCpuRam),
            "low_gpu_vram" => Ok(Self::LowGpuVram),
            "all_on" => Ok(Self::AllOn),
            _ => Err(error!(
                InvalidOption,
                "Unknown memory mode '{name}'. Use standard, low_cpu_ram, low_gpu_vram or all_on"
            )),
        }
    }
}

impl MemoryMode {
    /// Whether idle weights are kept out of this device's memory.
    pub fn spares(self, device: Device) -> bool {
        if device.is_cpu() { self.spares_host() } else { matches!(self, Self::LowGpuVram | Self::AllOn) }
    }

    fn spares_host(self) -> bool {
        matches!(self, Self::LowCpuRam | Self::AllOn)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryRequest {
    pub mode: MemoryMode,
    pub budget: PerSide<Option<usize>>,
}

/// What a plan is made from.
pub struct Demand {
    /// Of one request.
    pub(crate) rehearsal: Rehearsal,
    pub(crate) peak_working: PerSide<usize>,
    pub device: Device,
    pub(crate) threads: usize,
    pub(crate) stages: Vec<Arc<Stage>>,
    /// What the model keeps on the heap, such as a tokenizer.
    pub(crate) table_bytes: usize,
    pub(crate) concurrency: usize,
}

#[derive(Debug, Serialize)]
pub struct Shard {
    pub name: String,
    pub bytes: usize,
    pub device: String,
    pub resident: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemoryPlan {
    pub mode: MemoryMode,
    pub peak_host_bytes: usize,
    pub peak_gpu_bytes: usize,
    pub shards: Vec<Shard>,
    #[serde(skip)]
    sides: PerSide<Side>,
    budget: PerSide<Option<usize>>,
    #[serde(skip)]
    pub(crate) keeps_host_copies: bool,
    /// Whether the CPU takes stages over from a GPU.
    #[serde(skip)]
    pub is_split: bool,
    #[serde(skip)]
    pub crowd: Crowd,
    #[serde(skip)]
    pub(crate) room_for_shared: Option<Room>,
}

/// The plan for one kind of memory.
#[derive(Clone, Default)]
struct Side {
    /// By block, the most read first.
    resident: Vec<Vec<Weight>>,
    paged: Vec<Vec<Weight>>,
    /// Those that the dry run never read, such as a cloning model's.
    unread: Vec<Weight>,
    /// All that is neither working memory nor a weight that can be paged.
    overhead: usize,
    working: usize,
    /// What a weight takes besides its place while it is packed or uploaded.
    source: usize,
    /// Of each further request.
    per_request: usize,
}

fn bytes_of(weights: &[Weight]) -> usize {
    weights.iter().map(Weight::footprint).sum()
}

/// How often the middle byte of the weights is read. `blocks` are in order of their reads.
fn median_reads(blocks: &[Vec<Weight>], reads: impl Fn(&Vec<Weight>) -> usize) -> usize {
    let mut left = blocks.iter().map(|block| bytes_of(block)).sum::<usize>() / 2;
    let is_middle = |block: &&Vec<Weight>| left.checked_sub(bytes_of(block)).map(|rest| left = rest).is_none();
    blocks.iter().find(is_middle).map_or(0, reads)
}

impl Side {
    fn new(device: Device, mode: MemoryMode, rehearsal: &Rehearsal, stages: &[Arc<Stage>]) -> Self {
        let stages = stages.iter().filter(|stage| stage.device() == device);
        let (large, small): (Vec<_>, Vec<_>) =
            stages.flat_map(Stage::weights).partition(|weight| weight.footprint() >= SMALLEST_PAGED);
        let mut unplaced: HashSet<usize> = large.iter().map(Weight::id).collect();
        let first_used_in =
            |block: &Vec<Weight>| block.iter().filter(|weight| unplaced.remove(&weight.id())).cloned().collect();
        let mut blocks: Vec<Vec<Weight>> = rehearsal.blocks.iter().map(first_used_in).collect();
        blocks.retain(|block| !block.is_empty());
        let reads = |block: &Vec<Weight>| block.iter().map(|weight| rehearsal.reads(weight)).max().unwrap_or(0);
        blocks.sort_by_key(|block| std::cmp::Reverse(reads(block)));
        let most_idle_reads = if device.is_cpu() { 1 } else { (median_reads(&blocks, reads) / GPU_IDLE_RATIO).max(1) };
        let unread = large.into_iter().filter(|weight| unplaced.contains(&weight.id())).collect();
        let overhead = bytes_of(&small) + if device.is_cpu() { 0 } else { GPU_OVERHEAD };
        let mut side = Self { unread, overhead, ..Self::default() };
        for block in blocks {
            let is_idle = mode.spares(device) && reads(&block) <= most_idle_reads;
            let (paged, resident): (Vec<_>, Vec<_>) =
                block.into_iter().partition(|weight| is_idle || weight.entry.is_paged());
            side.paged.extend((!paged.is_empty()).then_some(paged));
            side.resident.extend((!resident.is_empty()).then_some(resident));
        }
        side
    }

    fn window(&self, rehearsal: &Rehearsal) -> WindowSize {
        let paged: HashSet<usize> = self.paged.iter().flatten().map(Weight::id).collect();
        let window_of =
            |block: &Vec<Weight>| WindowSize::of(block.iter().filter(|weight| paged.contains(&weight.id())));
        rehearsal.blocks.iter().map(window_of).fold(WindowSize::default(), WindowSize::max)
    }

    /// What no ledger is charged for. A source is gone before its block maps anything, so it shares that room.
    fn uncharged(&self, window: WindowSize) -> usize {
        self.overhead + self.source.saturating_sub(window.mapped)
    }

    fn resident_bytes(&self) -> usize {
        self.resident.iter().map(|block| bytes_of(block)).sum()
    }

    fn peak(&self, rehearsal: &Rehearsal) -> usize {
        let window = self.window(rehearsal);
        self.uncharged(window) + self.working + window.bytes() + self.resident_bytes()
    }

    /// Gives the peak, once it fits, and leaves in `overhead` all that the ledger must allow for.
    fn settle(&mut self, name: &str, budget: Option<usize>, rehearsal: &Rehearsal) -> Result<usize> {
        let peak = self.fit(name, budget, rehearsal)?;
        let window = self.window(rehearsal);
        (self.overhead, self.source) = (self.uncharged(window), 0);
        let parts = [peak, self.resident_bytes(), self.working, window.buffer, window.mapped, self.overhead];
        let [total, resident, working, buffer, mapped, overhead] = parts.map(megabytes);
        log!(
            "Plan for the {name}: {total}, of which resident {resident}, working {working}, paged {buffer} + {mapped}, other {overhead}"
        );
        Ok(peak)
    }

    /// Pages the least read blocks until the rest fits.
    fn fit(&mut self, name: &str, budget: Option<usize>, rehearsal: &Rehearsal) -> Result<usize> {
        let whole = self.clone();
        let refusal = |budget| over_budget("This model", name, whole.smallest_peak(rehearsal), budget);
        loop {
            let peak = self.peak(rehearsal);
            let Some(budget) = budget.filter(|&budget| peak > budget) else { return Ok(peak) };
            let block = self.resident.pop().ok_or_else(|| refusal(budget))?;
            self.paged.insert(0, block);
        }
    }

    /// With as many blocks paged as makes it least.
    fn smallest_peak(&self, rehearsal: &Rehearsal) -> usize {
        let (mut side, mut smallest) = (self.clone(), self.peak(rehearsal));
        while let Some(block) = side.resident.pop() {
            side.paged.push(block);
            smallest = smallest.min(side.peak(rehearsal));
        }
        smallest
    }

    /// Each stage's resident weights are one shard, and each of its paged blocks another.
    fn shards_of(&self, stage: &Arc<Stage>) -> Vec<Shard> {
        let bytes_in = |weights: &[Weight]| {
            weights.iter().filter(|weight| Arc::ptr_eq(&weight.stage, stage)).map(Weight::footprint).sum()
        };
        let paged: Vec<usize> = self.paged.iter().map(|block| bytes_in(block)).filter(|&bytes| bytes > 0).collect();
        let unread = bytes_in(&self.unread);
        let kept = bytes_of(&stage.weights()) - paged.iter().sum::<usize>() - unread;
        let shard = |name: String, bytes, resident| Shard { name, bytes, device: stage.device().name(), resident };
        let mut shards = vec![shard(stage.name().into(), kept, true)];
        shards.extend(
            paged.into_iter().zip(1..).map(|(bytes, number)| shard(format!("{} {number}", stage.name()), bytes, false)),
        );
        shards.push(shard(format!("{} (on demand)", stage.name()), unread, false));
        shards.retain(|shard| shard.bytes > 0);
        shards
    }
}

impl Demand {
    fn side(&self, device: Device, mode: MemoryMode, stages: &[Arc<Stage>]) -> Side {
        let per_request = *self.rehearsal.state_bytes.of(device);
        let working = self.peak_working.of(device) + per_request * (self.concurrency - 1);
        Side { working, per_request, ..Side::new(device, mode, &self.rehearsal, stages) }
    }

    /// The stages that the CPU had better take over, for the rest to fit in the GPU's budget. A mode that spares the
    /// host has none.
    pub fn stages_for_cpu(&self, request: MemoryRequest) -> Vec<&'static str> {
        let rehearsal = &self.rehearsal;
        if request.budget.gpu.is_none() || request.mode.spares_host() {
            return Vec::new();
        }
        rehearsal.groups.quickest_split(self.threads, |moved, freed| {
            let staying: Vec<_> = self.stages.iter().filter(|stage| !moved.contains(&stage.name())).cloned().collect();
            let mut side = self.side(self.device, request.mode, &staying);
            let idle_blocks = side.paged.len();
            side.working -= freed;
            side.fit("gpu", request.budget.gpu, rehearsal).ok()?;
            // Uploading idle weights is what the mode asks for.
            let forced = side.paged.iter().rev().skip(idle_blocks).flatten();
            Some(forced.map(|weight| weight.footprint() as f64 * rehearsal.reads(weight) as f64).sum())
        })
    }
}

impl MemoryPlan {
    pub fn new(request: MemoryRequest, demand: &Demand) -> Result<Self> {
        let (rehearsal, device) = (&demand.rehearsal, demand.device);
        let side = |device| demand.side(device, request.mode, &demand.stages);
        let mut sides =
            PerSide { host: side(Device::cpu()?), gpu: if device.is_cpu() { Side::default() } else { side(device) } };
        let arrays = rehearsal.exchanged_bytes;
        sides.host.source =
            rehearsal.blocks.iter().flatten().map(|weight| weight.entry.source_bytes()).max().unwrap_or(0);
        sides.host.overhead +=
            HOST_OVERHEAD + THREAD_OVERHEAD * (POOL_THREADS + demand.threads.saturating_sub(1)) + demand.table_bytes;
        sides.host.overhead += if device.is_cpu() { 0 } else { DRIVER_OVERHEAD };
        // A graph makes room for its own arrays, but those of the other requests are not charged.
        sides.host.working += arrays + LEAST_SHARED;
        sides.host.overhead += arrays * (demand.concurrency - 1);
        sides.host.per_request += arrays;
        // With no limit to keep to, the CPU runs two requests' graphs at once.
        if request == MemoryRequest::default() && device.is_cpu() && demand.concurrency.min(demand.threads) > 1 {
            sides.host.working += demand.peak_working.host;
        }

        let is_free_gpu = request == MemoryRequest::default() && !device.is_cpu();
        let free_crowd = is_free_gpu.then(|| {
            let state = sides.gpu.per_request;
            let activations = demand.peak_working.gpu.saturating_sub(state) + STREAM_OVERHEAD;
            let crowd = Crowd::on_gpu(
                device,
                sides.gpu.peak(rehearsal) - state * (demand.concurrency - 1),
                [state, activations],
            );
            sides.gpu.working += activations * (demand.concurrency.min(crowd.lanes) - 1);
            sides.host.overhead += if crowd.runs_graphs_at_once() { MOST_RECYCLED_BYTES } else { 0 };
            crowd
        });

        let peak_gpu_bytes = sides.gpu.settle("gpu", request.budget.gpu, rehearsal)?;
        let copies: usize = sides.gpu.paged.iter().map(|block| bytes_of(block)).sum();
        let keeps_host_copies = !request.mode.spares_host()
            && request.budget.host.is_none_or(|budget| sides.host.peak(rehearsal) + copies <= budget);
        sides.host.overhead += if keeps_host_copies { copies } else { 0 };
        let smallest_host_bytes = request.budget.host.map_or(0, |_| sides.host.smallest_peak(rehearsal));
        let (whole, place) = (sides.host.peak(rehearsal), sides.host.per_request);
        let less_a_place = |budget: usize| {
            let is_cheap =
                whole > budget && smallest_host_bytes + place <= budget && place * CHEAP_PLACE_SHARE <= budget;
            if is_cheap && demand.concurrency == 1 { budget - place } else { budget }
        };
        let peak_host_bytes = sides.host.settle("host", request.budget.host.map(less_a_place), rehearsal)?;

        let spare = |side: &Side, peak: usize, budget: Option<usize>| (budget? - peak).checked_div(side.per_request);
        let more = [
            spare(&sides.host, peak_host_bytes, request.budget.host),
            spare(&sides.gpu, peak_gpu_bytes, request.budget.gpu),
        ];
        let most = if request.budget.gpu.is_some() && !device.is_cpu() { MOST_GPU_PLACES } else { USUAL_PLACES };
        let places = (demand.concurrency + more.into_iter().flatten().min().unwrap_or(most)).min(most);
        let taken = smallest_host_bytes + places.saturating_sub(demand.concurrency) * sides.host.per_request;
        let room = |budget: usize| Room { bytes: budget.saturating_sub(taken) + LEAST_SHARED, budget };
        Ok(Self {
            mode: request.mode,
            peak_host_bytes,
            peak_gpu_bytes,
            shards: demand.stages.iter().flat_map(|stage| sides.of(stage.device()).shards_of(stage)).collect(),
            crowd: free_crowd.unwrap_or(Crowd::in_turns(places)),
            room_for_shared: request.budget.host.map(room),
            sides,
            budget: request.budget,
            keeps_host_copies,
            is_split: false,
        })
    }

    pub fn has_budget(&self) -> bool {
        self.budget != PerSide::default()
    }

    /// What an engine that follows this plan takes for another workload on the same stages. Its weights stay where
    /// they are unless that needs more room, and the requests that do not fit wait.
    pub fn for_workload(self, mut demand: Demand) -> Result<Self> {
        self.page_weights();
        demand.concurrency = demand.concurrency.min(self.crowd.places);
        Self::new(MemoryRequest { mode: self.mode, budget: self.budget }, &demand)
    }

    fn page_weights(&self) {
        for side in [&self.sides.host, &self.sides.gpu] {
            side.paged.iter().flatten().chain(&side.unread).for_each(Weight::page);
        }
    }

    /// Pages what the plan pages, and gives the ledgers their limits.
    pub(crate) fn enforce(self, ledgers: &PerSide<Arc<Ledger>>) {
        self.page_weights();
        let PerSide { host, gpu } = self.sides;
        for (side, budget, ledger) in [(host, self.budget.host, &ledgers.host), (gpu, self.budget.gpu, &ledgers.gpu)] {
            if let Some(budget) = budget {
                ledger.set_limit(Limit { budget, overhead: side.overhead, resident: side.resident });
            }
        }
    }
}
