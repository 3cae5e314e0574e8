//! The library's errors as Python's ordinary exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyFileExistsError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};

use crate::{Error, PictureError};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Device { .. } | Error::Cancelled => PyRuntimeError::new_err(message),
            Error::Model { .. } | Error::Setting(_) => PyValueError::new_err(message),
            Error::Input(cause) | Error::File { cause, .. } => match cause {
                PictureError::OutOfMemory { .. } => PyMemoryError::new_err(message),
                PictureError::NoFfmpeg => PyRuntimeError::new_err(message),
                PictureError::Kept(_) => PyFileExistsError::new_err(message),
                PictureError::Unreadable(_) | PictureError::Unwritable(_) | PictureError::Changed => {
                    PyOSError::new_err(message)
                }
                _ => PyValueError::new_err(message),
            },
        }
    }
}
