//! Reads the pickle of a `torch.save` archive as data. Nothing that it names is ever called: the few functions that
//! rebuild dictionaries and tensors are imitated, and any other is refused.
//!
//! Objects lie in one list and refer to each other by index, so neither nesting nor cycles can exhaust the stack.

use std::collections::{BTreeMap, HashMap};

use breeze_error::{Error, Result, bail, ensure, error};
use breeze_runtime::DType;

use crate::{formats::recognise::truncated, source::Encoding};

/// A model of ten thousand tensors needs about two megabytes.
const MOST_BYTES: usize = 8 << 20;
/// A tensor takes about twenty.
const MOST_OBJECTS: usize = 1 << 19;
const MOST_AXES: usize = 8;
const LONGEST_NAME: usize = 256;

/// The instructions of protocols 2 to 5 that plain data needs.
pub mod opcode {
    pub const PROTOCOL: u8 = 0x80;
    pub const FRAME: u8 = 0x95;
    pub const STOP: u8 = b'.';
    pub const MARK: u8 = b'(';
    pub const NONE: u8 = b'N';
    pub const TRUE: u8 = 0x88;
    pub const FALSE: u8 = 0x89;
    pub const INTEGER_1: u8 = b'K';
    pub const INTEGER_2: u8 = b'M';
    pub const INTEGER_4: u8 = b'J';
    pub const LONG_INTEGER: u8 = 0x8a;
    pub const FLOAT: u8 = b'G';
    pub const SHORT_TEXT: u8 = 0x8c;
    pub const TEXT: u8 = b'X';
    pub const EMPTY_TUPLE: u8 = b')';
    pub const TUPLE_1: u8 = 0x85;
    pub const TUPLE_3: u8 = 0x87;
    pub const TUPLE: u8 = b't';
    pub const EMPTY_LIST: u8 = b']';
    pub const APPEND: u8 = b'a';
    pub const APPEND_MANY: u8 = b'e';
    pub const EMPTY_DICTIONARY: u8 = b'}';
    pub const SET_ITEM: u8 = b's';
    pub const SET_ITEMS: u8 = b'u';
    pub const PUT_1: u8 = b'q';
    pub const PUT_4: u8 = b'r';
    pub const MEMOIZE: u8 = 0x94;
    pub const GET_1: u8 = b'h';
    pub const GET_4: u8 = b'j';
    pub const GLOBAL: u8 = b'c';
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const REDUCE: u8 = b'R';
    pub const BUILD: u8 = b'b';
    pub const PERSISTENT_ID: u8 = b'Q';
}

/// A tensor as a window on a storage, counted in elements.
#[derive(Clone, Debug)]
pub struct View<'a> {
    /// The name of the storage's file in the archive.
    pub storage: &'a str,
    pub encoding: Encoding,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

type Id = usize;

enum Object<'a> {
    /// Whatever cannot lead to a named tensor: `None`, a truth value, a float or a list.
    Other,
    Size(usize),
    Text(&'a str),
    Tuple(Vec<Id>),
    /// Keys and values in turn.
    Dictionary(Vec<Id>),
    DictionaryClass,
    StorageClass(Encoding),
    RebuildTensor,
    RebuildParameter,
    Storage(&'a str, Encoding),
    Tensor(Box<View<'a>>),
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    /// Heights of the stack.
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

/// The tensors in a pickled dictionary. The keys of nested dictionaries are joined with dots.
pub fn tensors(pickle: &[u8]) -> Result<BTreeMap<String, View<'_>>> {
    ensure!(pickle.len() <= MOST_BYTES, ModelInvalid, "its list of tensors is too large");
    let mut machine = Machine { rest: pickle, ..Machine::default() };
    let root = machine.run()?;
    ensure!(matches!(machine.objects[root], Object::Dictionary(_)), ModelInvalid, "it holds no dictionary of tensors");

    let (mut tensors, mut pending, mut visits) = (BTreeMap::new(), vec![(String::new(), root)], 0);
    while let Some((prefix, id)) = pending.pop() {
        let Object::Dictionary(items) = &machine.objects[id] else { continue };
        // A dictionary can be reached in many ways, or hold itself.
        visits += items.len();
        ensure!(visits <= MOST_OBJECTS / 4, ModelInvalid, "it holds too many tensors");
        for &[key, value] in items.as_chunks().0 {
            let Object::Text(key) = machine.objects[key] else { continue };
            ensure!(prefix.len() + key.len() <= LONGEST_NAME, ModelInvalid, "its dictionaries are nested too deeply");
            match &machine.objects[value] {
                Object::Tensor(view) => drop(tensors.insert(format!("{prefix}{key}"), View::clone(view))),
                Object::Dictionary(_) => pending.push((format!("{prefix}{key}."), value)),
                _ => {}
            }
        }
    }
    Ok(tensors)
}

fn damaged() -> Error {
    error!(ModelInvalid, "its list of tensors is damaged. Download it again.")
}

impl<'a> Machine<'a> {
    fn run(&mut self) -> Result<Id> {
        use opcode::*;
        loop {
            match self.take(1)?[0] {
                STOP => return self.pop(),
                PROTOCOL => drop(self.take(1)?),
                FRAME => drop(self.take(8)?),
                MARK => self.marks.push(self.stack.len()),
                code @ (PUT_1 | PUT_4 | MEMOIZE) => {
                    let key = if code == MEMOIZE { self.memo.len() } else { self.number(width(code == PUT_1))? };
                    ensure!(key < MOST_OBJECTS, ModelInvalid, "it holds too many objects");
                    self.memo.insert(key, self.top()?);
                }
                code @ (GET_1 | GET_4) => {
                    let key = self.number(width(code == GET_1))?;
                    self.stack.push(*self.memo.get(&key).ok_or_else(damaged)?);
                }
                // The state that BUILD sets on a state dictionary is only the modules' versions.
                APPEND | BUILD => drop(self.pop()?),
                APPEND_MANY => drop(self.pop_to_mark()?),
                code @ (SET_ITEM | SET_ITEMS) => {
                    let added = if code == SET_ITEM { self.pop_many(2) } else { self.pop_to_mark() }?;
                    let target = self.top()?;
                    match &mut self.objects[target] {
                        Object::Dictionary(items) if added.len().is_multiple_of(2) => items.extend(added),
                        _ => return Err(damaged()),
                    }
                }
                code => {
                    let object = self.construct(code)?;
                    ensure!(self.objects.len() < MOST_OBJECTS, ModelInvalid, "it holds too many objects");
                    self.stack.push(self.objects.len());
                    self.objects.push(object);
                }
            }
        }
    }

    fn construct(&mut self, code: u8) -> Result<Object<'a>> {
        use opcode::*;
        Ok(match code {
            NONE | TRUE | FALSE | EMPTY_LIST => Object::Other,
            FLOAT => self.take(8).map(|_| Object::Other)?,
            INTEGER_1 => Object::Size(self.number(1)?),
            INTEGER_2 => Object::Size(self.number(2)?),
            INTEGER_4 | LONG_INTEGER => {
                let len = if code == INTEGER_4 { 4 } else { self.number(1)? };
                let bytes = self.take(len)?;
                let is_size = len <= size_of::<usize>() && bytes.last().is_none_or(|&highest| highest < 0x80);
                if is_size { Object::Size(little_endian(bytes)) } else { Object::Other }
            }
            SHORT_TEXT | TEXT => {
                let len = self.number(width(code == SHORT_TEXT))?;
                Object::Text(str::from_utf8(self.take(len)?).map_err(|_| damaged())?)
            }
            EMPTY_TUPLE => Object::Tuple(Vec::new()),
            TUPLE_1..=TUPLE_3 => Object::Tuple(self.pop_many(usize::from(code - TUPLE_1) + 1)?),
            TUPLE => Object::Tuple(self.pop_to_mark()?),
            EMPTY_DICTIONARY => Object::Dictionary(Vec::new()),
            GLOBAL => global(self.line()?, self.line()?)?,
            STACK_GLOBAL => {
                let (name, module) = (self.pop()?, self.pop()?);
                match (&self.objects[module], &self.objects[name]) {
                    (Object::Text(module), Object::Text(name)) => global(module, name)?,
                    _ => return Err(damaged()),
                }
            }
            PERSISTENT_ID => self.pop().and_then(|id| self.storage(id).ok_or_else(damaged))?,
            REDUCE => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                self.imitate(function, arguments).ok_or_else(damaged)?
            }
            _ => bail!(ModelInvalid, "it holds more than tensors and plain data (pickle instruction {code:#04x})"),
        })
    }

    /// From `("storage", class, key, device, length)`.
    fn storage(&self, id: Id) -> Option<Object<'a>> {
        let &[_, class, key, ..] = self.tuple(id)? else { return None };
        match (&self.objects[class], &self.objects[key]) {
            (&Object::StorageClass(encoding), &Object::Text(key)) => Some(Object::Storage(key, encoding)),
            _ => None,
        }
    }

    fn imitate(&self, function: Id, arguments: Id) -> Option<Object<'a>> {
        match (&self.objects[function], self.tuple(arguments)?) {
            (Object::DictionaryClass, []) => Some(Object::Dictionary(Vec::new())),
            (Object::RebuildParameter, &[tensor, ..]) => match &self.objects[tensor] {
                Object::Tensor(view) => Some(Object::Tensor(view.clone())),
                _ => None,
            },
            (Object::RebuildTensor, &[storage, offset, shape, strides, ..]) => {
                let Object::Storage(storage, encoding) = self.objects[storage] else { return None };
                let (offset, shape, strides) = (self.size(offset)?, self.sizes(shape)?, self.sizes(strides)?);
                (shape.len() == strides.len())
                    .then(|| Object::Tensor(Box::new(View { storage, encoding, offset, shape, strides })))
            }
            _ => None,
        }
    }

    fn tuple(&self, id: Id) -> Option<&[Id]> {
        if let Object::Tuple(items) = &self.objects[id] { Some(items) } else { None }
    }

    fn size(&self, id: Id) -> Option<usize> {
        if let Object::Size(size) = self.objects[id] { Some(size) } else { None }
    }

    fn sizes(&self, id: Id) -> Option<Vec<usize>> {
        self.tuple(id).filter(|items| items.len() <= MOST_AXES)?.iter().map(|&item| self.size(item)).collect()
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| truncated("its list of tensors"))
    }

    fn number(&mut self, len: usize) -> Result<usize> {
        self.take(len).map(little_endian)
    }

    fn line(&mut self) -> Result<&'a str> {
        let len = self.rest.iter().position(|&byte| byte == b'\n').unwrap_or(self.rest.len());
        str::from_utf8(&self.take(len + 1)?[..len]).map_err(|_| damaged())
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(damaged)
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(damaged)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).ok_or_else(damaged)?;
        Ok(self.stack.drain(start..).collect())
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(damaged)?)
    }
}

/// The bytes of a length or an index.
fn width(is_short: bool) -> usize {
    if is_short { 1 } else { 4 }
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn global(module: &str, name: &str) -> Result<Object<'static>> {
    let storage = |dtype| Object::StorageClass(Encoding::Ggml(dtype));
    Ok(match (module, name) {
        ("collections", "OrderedDict") => Object::DictionaryClass,
        ("torch._utils", "_rebuild_tensor_v2") => Object::RebuildTensor,
        ("torch._utils", "_rebuild_parameter") => Object::RebuildParameter,
        ("torch", "FloatStorage") => storage(DType::F32),
        ("torch", "HalfStorage") => storage(DType::F16),
        ("torch", "BFloat16Storage") => storage(DType::BF16),
        ("torch", "LongStorage") => storage(DType::I64),
        ("torch", "IntStorage") => storage(DType::I32),
        ("torch", "DoubleStorage") => Object::StorageClass(Encoding::F64),
        ("torch", "ShortStorage") => Object::StorageClass(Encoding::I16),
        ("torch", "CharStorage") => Object::StorageClass(Encoding::I8),
        ("torch", "ByteStorage" | "BoolStorage") => Object::StorageClass(Encoding::U8),
        _ => bail!(
            ModelInvalid,
            "it asks to run {:?}, and only tensors and plain data are read. Save its tensors alone, if you trust it.",
            format!("{module:.64}.{name:.64}")
        ),
    })
}
