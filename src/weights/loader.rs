//! Hands a GGUF file's tensors to a model by name and expected shape. Nothing is read until a graph needs it.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fmt::Display,
    rc::Rc,
    sync::Arc,
};

use breeze_error::{Result, ensure, error};
use breeze_runtime::{Assignment, DType, Device, Mapped, Precision, Residency, Shape, Stage, Weight, shape};

use crate::formats::gguf::{Gguf, Metadata, TensorInfo};

/// Values, in whole blocks of every type.
const DECODED_AT_ONCE: usize = 1 << 19;

#[derive(Default)]
struct Usage {
    used: HashSet<String>,
    stages: Vec<StageContents>,
}

/// A stage, and the names of the file's tensors that were taken through it.
pub type StageContents = (Arc<Stage>, Vec<String>);

/// A place in the file's tree of names, and the stage that weights taken from there join.
#[derive(Clone)]
pub struct Loader {
    file: Arc<Gguf>,
    assignment: Rc<Assignment>,
    stage: Arc<Stage>,
    prefix: String,
    precision: Precision,
    /// For the layers that ask to be rounded.
    allowed: Precision,
    usage: Rc<RefCell<Usage>>,
}

impl Loader {
    pub fn new(file: Arc<Gguf>, assignment: impl Into<Assignment>) -> Self {
        let assignment = Rc::new(assignment.into());
        let stage = assignment.stage("tables", Residency::OnDemand);
        let (prefix, precision, allowed) = (String::new(), Precision::Exact, assignment.precision);
        Self { file, assignment, stage: stage.clone(), prefix, precision, allowed, usage: Rc::default() }.start(stage)
    }

    /// Starts a stage on the engine's device, unless the memory plan moves it to the CPU. Stages are preloaded in the
    /// order in which they are started.
    pub fn stage(&self, name: &'static str, residency: Residency) -> Self {
        self.start(self.assignment.stage(name, residency))
    }

    /// Starts a stage for graphs that run through [`breeze_runtime::Session::on_cpu`].
    pub fn cpu_stage(&self, name: &'static str, residency: Residency) -> Result<Self> {
        Ok(self.start(Stage::new(name, Device::cpu()?, residency)))
    }

    fn start(&self, stage: Arc<Stage>) -> Self {
        self.usage.borrow_mut().stages.push((stage.clone(), Vec::new()));
        Self { stage, ..self.clone() }
    }

    /// One level down: `at("blocks").at(3)` finds `blocks.3.weight` as `weight`.
    pub fn at(&self, segment: impl Display) -> Self {
        Self { prefix: format!("{}{segment}.", self.prefix), ..self.clone() }
    }

    /// Loads `name.0`, `name.1` and so on.
    pub fn each<T>(&self, name: &str, count: usize, mut load: impl FnMut(&Self, usize) -> Result<T>) -> Result<Vec<T>> {
        (0..count).map(|index| load(&self.at(name).at(index), index)).collect()
    }

    pub fn file(&self) -> &Arc<Gguf> {
        &self.file
    }

    pub fn metadata(&self) -> &Metadata {
        self.file.metadata()
    }

    /// For declaring weights that are computed from others.
    pub fn current_stage(&self) -> &Arc<Stage> {
        &self.stage
    }

    /// For layers whose output is only heard: it sets no timing or pitch, and chooses no token. The CPU may round them.
    pub fn only_heard(&self) -> Self {
        Self { precision: self.allowed, ..self.clone() }
    }

    /// For layers that are only heard, but whose rounding the later ones magnify: they take one step less of it.
    pub fn only_heard_but_sensitive(&self) -> Self {
        let precision = if self.allowed == Precision::Coarse { Precision::Fine } else { Precision::Exact };
        Self { precision, ..self.clone() }
    }

    /// For a part that `fastMath` would harm much and speed little.
    pub fn without_fast_math(&self) -> Self {
        Self { allowed: self.allowed.min(Precision::Fine), ..self.clone() }
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Whether this stage's weights are best left for its graphs to arrange: see [`Assignment::uploads_often`].
    pub fn uploads_often(&self) -> bool {
        self.assignment.uploads_often && self.stage.device() == self.assignment.device
    }

    /// A positive size from the metadata, by its full key.
    pub fn size(&self, key: &str) -> Result<usize> {
        self.metadata().size(key)
    }

    /// A list of positive sizes, with at least one.
    pub fn sizes(&self, key: &str) -> Result<Vec<usize>> {
        self.metadata().sizes(key)
    }

    pub fn has(&self, name: &str) -> bool {
        self.info(name).is_ok()
    }

    pub fn shape(&self, name: &str) -> Result<Shape> {
        self.info(name).map(|info| shape::padded(&info.shape))
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        let name = format!("{}{name}", self.prefix);
        self.file.tensor(&name).ok_or_else(|| error!(ModelInvalid, "the tensor {name} is missing"))
    }

    /// A tensor to read on the host. The file may add or drop axes of length 1, or merge all axes but the last, which
    /// is what lets a convolution be quantized.
    pub fn tensor(&self, name: &str, expected: &[usize]) -> Result<FileTensor> {
        let info = self.info(name)?;
        let squeezed = |axes: &[usize]| axes.iter().copied().filter(|&len| len != 1).collect::<Vec<_>>();
        let merged =
            expected.split_last().map(|(&last, rest)| [rest.iter().fold(1, |all, &len| len.saturating_mul(all)), last]);
        let fits = squeezed(&info.shape) == squeezed(expected) || merged.is_some_and(|merged| merged == *info.shape);
        ensure!(fits, ModelInvalid, "the tensor {} has the shape {:?}, not {expected:?}", info.name, info.shape);
        shape::checked_bytes(info.dtype, shape::padded(&info.shape)).map_err(|error| error.within(&info.name))?;
        let Usage { used, stages } = &mut *self.usage.borrow_mut();
        let names = stages.iter_mut().find(|(stage, _)| Arc::ptr_eq(stage, &self.stage)).map(|(_, names)| names);
        if let Some(names) = names.filter(|_| used.insert(info.name.clone())) {
            names.push(info.name.clone());
        }
        Ok(FileTensor { file: self.file.clone(), info: info.clone() })
    }

    /// In the type that the file has, for the matrix of a product or a table of rows.
    pub fn weight(&self, name: &str, shape: &[usize]) -> Result<Weight> {
        let tensor = self.tensor(name, shape)?;
        self.stage.stored(tensor.dtype(), shape, Arc::new(tensor))
    }

    /// As F32.
    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Weight> {
        self.transformed(name, shape, |value| value)
    }

    /// As F32, with each value changed.
    pub fn transformed(
        &self,
        name: &str,
        shape: &[usize],
        change: impl Fn(f32) -> f32 + Send + Sync + 'static,
    ) -> Result<Weight> {
        let tensor = self.tensor(name, shape)?;
        self.stage.computed(shape, move |values| {
            tensor.read(0, values);
            tensor.release();
            values.iter_mut().for_each(|value| *value = change(*value));
        })
    }

    /// Accepts the tensors whose names start so, without using them.
    pub fn ignore(&self, start: &str) {
        let start = format!("{}{start}", self.prefix);
        let names = self.file.tensors().iter().map(|tensor| &tensor.name).filter(|name| name.starts_with(&start));
        self.usage.borrow_mut().used.extend(names.cloned());
    }

    /// The stages that were started. A tensor that nothing asked for means that the model was misread.
    pub fn finish(self) -> Result<Vec<StageContents>> {
        let usage = self.usage.take();
        match self.file.tensors().iter().find(|tensor| !usage.used.contains(&tensor.name)) {
            Some(unused) => Err(error!(ModelInvalid, "the tensor {} is not part of this model", unused.name)),
            None => Ok(usage.stages),
        }
    }
}

/// A tensor in the mapped file.
#[derive(Clone)]
pub struct FileTensor {
    file: Arc<Gguf>,
    info: TensorInfo,
}

impl FileTensor {
    pub fn dtype(&self) -> DType {
        self.info.dtype
    }

    /// Decodes values from the element `first` on. For a quantized tensor, both ends lie at the ends of rows.
    pub fn read(&self, first: usize, values: &mut [f32]) {
        let [start, end] = [first, first + values.len()].map(|count| self.dtype().byte_len(count).unwrap_or(0));
        self.dtype().decode(&self.bytes()[start..end], values);
    }

    /// Decodes it all, and lets go of the file's pages as it goes.
    pub fn to_vec(&self) -> Vec<f32> {
        let mut values = vec![0.0; self.info.element_count()];
        let stored = self.bytes().chunks(self.dtype().byte_len(DECODED_AT_ONCE).unwrap_or(usize::MAX));
        for (values, stored) in values.chunks_mut(DECODED_AT_ONCE).zip(stored) {
            self.dtype().decode(stored, values);
            self.file.release(stored);
        }
        values
    }

    /// Rows of a table, one after another. They are copied from the file, so a large vocabulary never piles up.
    pub fn rows(&self, ids: impl IntoIterator<Item = usize>) -> Result<Vec<f32>> {
        let row_len = self.info.shape[0];
        let (ids, rows) = (ids.into_iter(), self.info.element_count() / row_len);
        let (mut values, mut stored) =
            (Vec::with_capacity(ids.size_hint().0 * row_len), vec![0; self.bytes().len() / rows]);
        // The letters of a text repeat, and each read is a system call.
        let mut starts = HashMap::new();
        for id in ids {
            ensure!(id < rows, ModelInvalid, "The id {id} is outside the {rows} rows of {}", self.info.name);
            let start = values.len();
            if let Some(earlier) = starts.insert(id, start) {
                values.extend_from_within(earlier..earlier + row_len);
                continue;
            }
            values.resize(start + row_len, 0.0);
            self.file.read_part(&self.info, id * stored.len(), &mut stored)?;
            self.dtype().decode(&stored, &mut values[start..]);
        }
        Ok(values)
    }
}

impl Mapped for FileTensor {
    fn bytes(&self) -> &[u8] {
        self.file.bytes(&self.info)
    }

    fn prefetch(&self) {
        self.file.prefetch(self.bytes());
    }

    fn release(&self) {
        self.file.release(self.bytes());
    }
}
