//! A metadata value. It stays encoded, in the mapped file, until it is asked for as a Rust type.

use std::fmt;

use breeze_error::{Result, error};
use bytes::Bytes;

use super::cursor::{Cursor, put_size, put_string};

/// The type id that announces an array.
const ARRAY: u32 = 9;

/// GGUF's element types, by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    U8 = 0,
    I8 = 1,
    U16 = 2,
    I16 = 3,
    U32 = 4,
    I32 = 5,
    F32 = 6,
    Bool = 7,
    String = 8,
    U64 = 10,
    I64 = 11,
    F64 = 12,
}

impl Kind {
    fn from_id(id: u32) -> Result<Self> {
        use Kind::*;
        let found =
            [U8, I8, U16, I16, U32, I32, F32, Bool, String, U64, I64, F64].into_iter().find(|&kind| kind as u32 == id);
        found.ok_or_else(|| error!(ModelInvalid, "a metadata value has the unsupported type {id}"))
    }

    fn read<'a>(self, cursor: &mut Cursor<'a>) -> Result<Scalar<'a>> {
        Ok(match self {
            Self::U8 | Self::Bool => Scalar::Integer(u8::from_le_bytes(cursor.array()?).into()),
            Self::I8 => Scalar::Integer(i8::from_le_bytes(cursor.array()?).into()),
            Self::U16 => Scalar::Integer(u16::from_le_bytes(cursor.array()?).into()),
            Self::I16 => Scalar::Integer(i16::from_le_bytes(cursor.array()?).into()),
            Self::U32 => Scalar::Integer(cursor.u32()?.into()),
            Self::I32 => Scalar::Integer(i32::from_le_bytes(cursor.array()?).into()),
            Self::U64 => Scalar::Integer(u64::from_le_bytes(cursor.array()?).into()),
            Self::I64 => Scalar::Integer(i64::from_le_bytes(cursor.array()?).into()),
            Self::F32 => Scalar::Float(f32::from_le_bytes(cursor.array()?)),
            Self::F64 => Scalar::Float(f64::from_le_bytes(cursor.array()?) as f32),
            Self::String => Scalar::Text(cursor.string()?),
        })
    }

    /// Bytes per element; `None` for strings, which carry their own lengths.
    fn size(self) -> Option<usize> {
        match self {
            Self::U8 | Self::I8 | Self::Bool => Some(1),
            Self::U16 | Self::I16 => Some(2),
            Self::U32 | Self::I32 | Self::F32 => Some(4),
            Self::U64 | Self::I64 | Self::F64 => Some(8),
            Self::String => None,
        }
    }
}

/// One decoded element, whatever its stored width.
#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Integer(i128),
    Float(f32),
    Text(&'a [u8]),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Value {
    kind: Kind,
    /// `None` for a single value.
    array_len: Option<usize>,
    encoded: Bytes,
}

impl Value {
    /// Reads a type and a value from a cursor over `file`, checking every length but copying nothing.
    pub(crate) fn parse(cursor: &mut Cursor<'_>, file: &Bytes) -> Result<Self> {
        let (kind, array_len) = match cursor.u32()? {
            ARRAY => (Kind::from_id(cursor.u32()?)?, Some(cursor.size()?)),
            id => (Kind::from_id(id)?, None),
        };
        let (start, count) = (cursor.rest, array_len.unwrap_or(1));
        match kind.size() {
            Some(size) => cursor.take(count.saturating_mul(size)).map(drop)?,
            None => (0..count).try_for_each(|_| cursor.string().map(drop))?,
        }
        Ok(Self { kind, array_len, encoded: file.slice_ref(&start[..start.len() - cursor.rest.len()]) })
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        if self.array_len.is_some() {
            out.extend(ARRAY.to_le_bytes());
        }
        out.extend((self.kind as u32).to_le_bytes());
        if let Some(len) = self.array_len {
            put_size(out, len);
        }
        out.extend_from_slice(&self.encoded);
    }

    fn single(&self) -> Option<Scalar<'_>> {
        self.array_len.is_none().then(|| self.kind.read(&mut Cursor { rest: &self.encoded }).ok())?
    }

    fn array<T>(kind: Kind, items: &[T], put: impl Fn(&mut Vec<u8>, &T)) -> Self {
        let mut encoded = Vec::new();
        items.iter().for_each(|item| put(&mut encoded, item));
        Self { kind, array_len: Some(items.len()), encoded: encoded.into() }
    }
}

/// A short form for messages and listings: an array shows only its length, a text only its start.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 80;
        match self.single() {
            Some(Scalar::Integer(number)) if self.kind == Kind::Bool => write!(formatter, "{}", number != 0),
            Some(Scalar::Integer(number)) => write!(formatter, "{number}"),
            Some(Scalar::Float(number)) => write!(formatter, "{number:?}"),
            Some(Scalar::Text(text)) => {
                let (shown, hidden) = text.split_at(text.len().min(SHOWN_BYTES));
                write!(formatter, "{:?}{}", String::from_utf8_lossy(shown), if hidden.is_empty() { "" } else { "..." })
            }
            None => write!(formatter, "[{:?}; {}]", self.kind, self.array_len.unwrap_or(0)),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A type that one element can be read as.
pub trait FromScalar<'a>: Sized {
    const EXPECTED: &'static str;
    fn from_scalar(scalar: Scalar<'a>) -> Option<Self>;
}

/// A type that a value can be read as: an element type, or a `Vec` of one.
pub trait FromValue<'a>: Sized {
    fn expected() -> String;
    fn from_value(value: &'a Value) -> Option<Self>;
}

impl<'a, T: FromScalar<'a>> FromValue<'a> for T {
    fn expected() -> String {
        T::EXPECTED.into()
    }

    fn from_value(value: &'a Value) -> Option<Self> {
        T::from_scalar(value.single()?)
    }
}

impl<'a, T: FromScalar<'a>> FromValue<'a> for Vec<T> {
    fn expected() -> String {
        format!("an array, each item {}", T::EXPECTED)
    }

    fn from_value(value: &'a Value) -> Option<Self> {
        let (len, mut cursor) = (value.array_len?, Cursor { rest: &value.encoded });
        let mut items = Vec::new();
        items.try_reserve_exact(len).ok()?;
        for _ in 0..len {
            items.push(T::from_scalar(value.kind.read(&mut cursor).ok()?)?);
        }
        Some(items)
    }
}

macro_rules! from_scalar {
    ($($type:ty, $expected:literal, $($pattern:pat => $value:expr),+;)+) => {$(
        impl<'a> FromScalar<'a> for $type {
            const EXPECTED: &'static str = $expected;

            fn from_scalar(scalar: Scalar<'a>) -> Option<Self> {
                match scalar {
                    $($pattern => $value,)+
                    _ => None,
                }
            }
        }
    )+};
}

from_scalar! {
    usize, "a whole number that is not negative", Scalar::Integer(number) => number.try_into().ok();
    u64, "an unsigned 64-bit integer", Scalar::Integer(number) => number.try_into().ok();
    i64, "a 64-bit integer", Scalar::Integer(number) => number.try_into().ok();
    u32, "an unsigned 32-bit integer", Scalar::Integer(number) => number.try_into().ok();
    i32, "a 32-bit integer", Scalar::Integer(number) => number.try_into().ok();
    u8, "a byte", Scalar::Integer(number) => number.try_into().ok();
    bool, "true or false", Scalar::Integer(number @ (0 | 1)) => Some(number == 1);
    f32, "a finite number",
        Scalar::Float(number) => number.is_finite().then_some(number),
        Scalar::Integer(number) => Some(number as f32);
    &'a str, "UTF-8 text", Scalar::Text(text) => str::from_utf8(text).ok();
    String, "UTF-8 text", Scalar::Text(text) => str::from_utf8(text).ok().map(String::from);
}

/// Makes a value from each type, and an array from a slice of it.
macro_rules! into_value {
    ($($type:ty, $kind:ident, $put:expr;)+) => {$(
        impl From<&[$type]> for Value {
            fn from(items: &[$type]) -> Self {
                Self::array(Kind::$kind, items, $put)
            }
        }

        impl From<$type> for Value {
            fn from(item: $type) -> Self {
                Self { array_len: None, ..Self::from([item].as_slice()) }
            }
        }
    )+};
}

into_value! {
    u8, U8, |out, byte| out.push(*byte);
    bool, Bool, |out, flag| out.push(u8::from(*flag));
    u32, U32, |out, number| out.extend(number.to_le_bytes());
    i32, I32, |out, number| out.extend(number.to_le_bytes());
    u64, U64, |out, number| out.extend(number.to_le_bytes());
    i64, I64, |out, number| out.extend(number.to_le_bytes());
    f32, F32, |out, number| out.extend(number.to_le_bytes());
    &str, String, |out, text| put_string(out, text);
    String, String, |out, text| put_string(out, text);
}

/// Stored as UINT32 where it fits, which is what other GGUF readers expect of a size.
impl From<usize> for Value {
    fn from(size: usize) -> Self {
        u32::try_from(size).map_or_else(|_| (size as u64).into(), Self::from)
    }
}

/// Stored as INT32 where all fit, which is what other GGUF readers expect of a list of sizes.
impl From<&[usize]> for Value {
    fn from(sizes: &[usize]) -> Self {
        let narrow: Result<Vec<i32>, _> = sizes.iter().map(|&size| i32::try_from(size)).collect();
        narrow.map_or_else(
            |_| Self::array(Kind::U64, sizes, |out, size| put_size(out, *size)),
            |narrow| narrow[..].into(),
        )
    }
}

impl<T> From<Vec<T>> for Value
where
    Self: for<'a> From<&'a [T]>,
{
    fn from(items: Vec<T>) -> Self {
        <Self as From<&[T]>>::from(&items)
    }
}
