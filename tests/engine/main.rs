//! Model files, the library's API, and the commands that describe and measure the engine.

mod buffers;
mod commands;
mod library;
#[path = "../support/mark.rs"]
mod mark;
mod model_file;
