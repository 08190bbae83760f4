//! The one error type of the crate.

use std::fmt;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value that the call cannot take.
    InvalidArgument,
    /// Shapes that do not fit together.
    ShapeMismatch,
    /// The platform lacks something.
    Unsupported,
    /// A tensor does not fit on its device.
    OutOfMemory,
    /// The GPU is gone, or failed to run the work.
    DeviceLost,
    /// A finite value would have become infinite.
    Overflow,
}

/// A failure, with a message that names the offending value and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self(Box::new((kind, fmt::format(message))))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// What went wrong, and what to do about it.
    pub fn message(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)*))
    };
}

macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($($error)*));
        }
    };
}

pub(crate) use {ensure, error};
