//! An option's value, whatever the type of its field.

use crate::bytes::Bytes;

/// Seconds since 1970, UTC.
pub type Time = i64;

message! {
    /// `--signal`.
    #[derive(Copy, Eq, Hash)]
    pub struct WarningSignal {
        pub signal: i32,
        pub seconds_before: u32,
        pub batch_only: bool,
    }
}

/// What an option's value means, which decides how people write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// In an update, empty text and `(null)` clear it.
    Text,
    /// Text that an update takes as it stands.
    Verbatim,
    Flag,
    /// At least 1. In an update, 0 clears it.
    Count,
    Number,
    Megabytes,
    /// A length of time.
    Minutes,
    /// A point in time.
    Time,
    /// A point in time, which an update may clear.
    Deadline,
    /// A point in time, read as the time limit that would end the job then.
    EndTime,
    Nice,
    /// `MIN-MAX`.
    NodeRange,
    /// `gpu:2,nic`, which an update may write as `gres/gpu=2,gres/nic`.
    Gres,
    /// `a100:2`, which an update writes as `gres/gpu:a100:2`.
    Gpus,
    MailTypes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// The field holds its default.
    Unset,
    Flag(bool),
    Number(i64),
    Range(u32, u32),
    Text(Bytes),
    List(Vec<String>),
    Signal(WarningSignal),
}

#[derive(Debug, thiserror::Error)]
#[error("{} is out of range", .0.text())]
pub struct OutOfRange(Value);

impl Value {
    /// As a variable holds it. Empty if it is unset.
    pub fn bytes(&self) -> Bytes {
        match self {
            Self::Unset => Bytes::default(),
            Self::Flag(is_on) => u8::from(*is_on).to_string().into(),
            Self::Number(number) => number.to_string().into(),
            Self::Range(least, most) => format!("{least}-{most}").into(),
            Self::Text(text) => text.clone(),
            Self::List(items) => items.join(",").into(),
            Self::Signal(warning) => {
                let target = if warning.batch_only { "B:" } else { "" };
                format!("{target}{}@{}", warning.signal, warning.seconds_before).into()
            }
        }
    }

    pub fn text(&self) -> String {
        self.bytes().lossy().into_owned()
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub(crate) fn of<T: FieldType + Default + PartialEq>(field: &T) -> Self {
        if *field == T::default() { Self::Unset } else { field.to_value() }
    }

    pub(crate) fn into_field<T: FieldType + Default>(self) -> Result<T, OutOfRange> {
        if self == Self::Unset { Ok(T::default()) } else { T::from_value(&self).ok_or(OutOfRange(self)) }
    }
}

/// A type that a row's field may have.
pub(crate) trait FieldType: Sized {
    fn to_value(&self) -> Value;
    fn from_value(value: &Value) -> Option<Self>;
}

impl<T: FieldType> FieldType for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Unset, T::to_value)
    }

    fn from_value(value: &Value) -> Option<Self> {
        T::from_value(value).map(Some)
    }
}

impl FieldType for String {
    fn to_value(&self) -> Value {
        Value::Text(self.as_str().into())
    }

    fn from_value(value: &Value) -> Option<Self> {
        Some(value.text())
    }
}

macro_rules! field_types {
    (numbers: $($number:ty),*; others: $($other:ty => $variant:ident),*) => {
        $(impl FieldType for $number {
            fn to_value(&self) -> Value {
                Value::Number(i128::from(*self).try_into().unwrap_or(i64::MAX))
            }

            fn from_value(value: &Value) -> Option<Self> {
                i128::from(value.number()?).try_into().ok()
            }
        })*
        $(impl FieldType for $other {
            fn to_value(&self) -> Value {
                Value::$variant(self.clone())
            }

            fn from_value(value: &Value) -> Option<Self> {
                if let Value::$variant(inner) = value { Some(inner.clone()) } else { None }
            }
        })*
    };
}

field_types! {
    numbers: i32, u32, i64, u64;
    others: bool => Flag, Bytes => Text, Vec<String> => List, WarningSignal => Signal
}
