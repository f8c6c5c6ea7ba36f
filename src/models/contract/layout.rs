//! Lists a checkpoint's tensors: their names there, their names in the GGUF file, and their shapes. A converter reads
//! by such a list, and synthetic checkpoints are written by it.

pub struct Entry<K> {
    pub source: String,
    pub target: String,
    /// In the checkpoint, in PyTorch's order.
    pub shape: Vec<usize>,
    pub kind: K,
}

/// What a family needs to know of a tensor to convert it, or to make one up.
pub trait TensorKind: Copy {
    const BIAS: Self;

    /// The axis of a weight that is as long as its bias.
    fn output_axis(self) -> usize;
}

/// A list in the making, and the prefixes that its next names get.
pub struct Scope<'a, K> {
    entries: &'a mut Vec<Entry<K>>,
    source: String,
    target: String,
}

impl<K: TensorKind> Scope<'_, K> {
    pub fn at(&mut self, source: impl AsRef<str>, target: impl AsRef<str>) -> Scope<'_, K> {
        let (source, target) = (self.source.clone() + source.as_ref(), self.target.clone() + target.as_ref());
        Scope { entries: self.entries, source, target }
    }

    pub fn add(&mut self, source: &str, target: &str, shape: &[usize], kind: K) {
        let Scope { entries, source, target } = self.at(source, target);
        entries.push(Entry { source, target, shape: shape.into(), kind });
    }

    pub fn weight(&mut self, source: &str, target: &str, shape: &[usize], kind: K) {
        self.at(source, target).add(".weight", ".weight", shape, kind);
    }

    pub fn biased(&mut self, source: &str, target: &str, shape: &[usize], kind: K) {
        self.weight(source, target, shape, kind);
        self.at(source, target).add(".bias", ".bias", &[shape[kind.output_axis()]], K::BIAS);
    }
}

/// What `fill` adds, with `target` before each name in the GGUF file.
pub fn list<K>(target: &str, fill: impl FnOnce(&mut Scope<'_, K>)) -> Vec<Entry<K>> {
    let mut entries = Vec::new();
    fill(&mut Scope { entries: &mut entries, source: String::new(), target: target.into() });
    entries
}
