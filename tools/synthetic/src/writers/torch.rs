//! Streams lazy tensors into an archive that `torch.load` opens, for synthetic checkpoints.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use breeze_error::{Error, Result, bail, error};
use breeze_runtime::DType;
use breeze_system::AtomicFile;
use breeze_weights::{
    formats::torch::{PICKLE, pickle::opcode::*},
    source::{CHUNK_LEN, SourceTensor, element_count},
};
use rawzip::ZipArchiveWriter;

/// One dictionary.
#[derive(Default)]
pub struct TorchWriter {
    items: Vec<(String, Item)>,
}

enum Item {
    None,
    Tensor(SourceTensor, DType),
    Dictionary(TorchWriter),
}

impl TorchWriter {
    pub fn new() -> Self {
        Self::default()
    }

    /// `dtype` is F32 or I64. Faults show on writing.
    pub fn add(&mut self, name: impl Into<String>, tensor: SourceTensor, dtype: DType) {
        self.items.push((name.into(), Item::Tensor(tensor, dtype)));
    }

    pub fn add_none(&mut self, name: &str) {
        self.items.push((name.into(), Item::None));
    }

    pub fn add_dictionary(&mut self, name: &str, dictionary: Self) {
        self.items.push((name.into(), Item::Dictionary(dictionary)));
    }

    /// Writes the file whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut pickle = Pickle { bytes: vec![PROTOCOL, 2], storages: Vec::new() };
        pickle.dictionary(self)?;
        pickle.bytes.push(STOP);

        let failed = |cause: io::Error| Error::io("write", path, &cause);
        let staged = AtomicFile::create(path).map_err(failed)?;
        let zip_failed = |cause| failed(io::Error::other(cause));
        let mut archive = ZipArchiveWriter::new(BufWriter::new(staged.file()));
        let mut add = |name: &str, fill: &dyn Fn(&mut dyn Write) -> Result<()>| {
            let name = format!("archive/{name}");
            let (mut entry, config) = archive.new_file(name.as_str()).start().map_err(zip_failed)?;
            let mut contents = config.wrap(&mut entry);
            fill(&mut contents)?;
            let (_, descriptor) = contents.finish().map_err(zip_failed)?;
            entry.finish(descriptor).map(drop).map_err(zip_failed)
        };
        add(PICKLE, &|file| file.write_all(&pickle.bytes).map_err(failed))?;
        add("version", &|file| file.write_all(b"3\n").map_err(failed))?;
        for (key, &(tensor, dtype)) in pickle.storages.iter().enumerate() {
            add(&format!("data/{key}"), &|file| {
                let (count, read) = (element_count(tensor.shape())?, tensor.reader()?);
                for first in (0..count).step_by(CHUNK_LEN) {
                    let mut values = vec![0.0; CHUNK_LEN.min(count - first)];
                    read(first, &mut values)?;
                    let bytes: Vec<u8> = match dtype {
                        DType::I64 => values.into_iter().flat_map(|value| (value as i64).to_le_bytes()).collect(),
                        _ => values.into_iter().flat_map(f32::to_le_bytes).collect(),
                    };
                    file.write_all(&bytes).map_err(failed)?;
                }
                Ok(())
            })?;
        }
        archive.finish().map_err(zip_failed)?.flush().map_err(failed)?;
        staged.publish().map_err(failed)
    }
}

struct Pickle<'a> {
    bytes: Vec<u8>,
    /// By key.
    storages: Vec<(&'a SourceTensor, DType)>,
}

impl<'a> Pickle<'a> {
    fn dictionary(&mut self, dictionary: &'a TorchWriter) -> Result<()> {
        self.bytes.push(EMPTY_DICTIONARY);
        for (name, item) in &dictionary.items {
            self.text(name);
            match item {
                Item::None => self.bytes.push(NONE),
                Item::Tensor(tensor, dtype) => self.tensor(tensor, *dtype).map_err(|error| error.within(name))?,
                Item::Dictionary(inner) => self.dictionary(inner)?,
            }
            self.bytes.push(SET_ITEM);
        }
        Ok(())
    }

    /// `_rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks)`
    fn tensor(&mut self, tensor: &'a SourceTensor, dtype: DType) -> Result<()> {
        let class = match dtype {
            DType::F32 => "FloatStorage",
            DType::I64 => "LongStorage",
            other => bail!(InvalidOption, "{} is not written to PyTorch archives", other.name()),
        };
        let shape = tensor.shape();
        self.global("torch._utils", "_rebuild_tensor_v2");
        self.bytes.extend([MARK, MARK]);
        self.text("storage");
        self.global("torch", class);
        self.text(&self.storages.len().to_string());
        self.text("cpu");
        self.size(element_count(shape)?)?;
        self.bytes.extend([TUPLE, PERSISTENT_ID, INTEGER_1, 0, MARK]);
        shape.iter().try_for_each(|&len| self.size(len))?;
        self.bytes.extend([TUPLE, MARK]);
        (1..=shape.len()).try_for_each(|inner| self.size(shape[inner..].iter().product()))?;
        self.bytes.extend([TUPLE, FALSE]);
        self.global("collections", "OrderedDict");
        self.bytes.extend([EMPTY_TUPLE, REDUCE, TUPLE, REDUCE]);
        self.storages.push((tensor, dtype));
        Ok(())
    }

    fn size(&mut self, size: usize) -> Result<()> {
        let size = i32::try_from(size).map_err(|_| error!(Limit, "it is too large for a PyTorch archive"))?;
        self.bytes.push(INTEGER_4);
        self.bytes.extend(size.to_le_bytes());
        Ok(())
    }

    fn text(&mut self, text: &str) {
        self.bytes.push(TEXT);
        self.bytes.extend((text.len() as u32).to_le_bytes());
        self.bytes.extend(text.as_bytes());
    }

    fn global(&mut self, module: &str, name: &str) {
        self.bytes.push(GLOBAL);
        self.bytes.extend(format!("{module}\n{name}\n").as_bytes());
    }
}
