//! Model files, the library's API, and the commands that describe and measure the engine.

mod buffers;
mod commands;
mod library;
mod model_file;
