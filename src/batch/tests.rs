//! Files that arrive while the run goes on, and cancelling.

use std::path::Path;

use super::*;

fn entry(folder: &Path, index: usize) -> Entry {
    let input = folder.join("in.pgm");
    Entry { input: Place::File(input), output: Place::File(folder.join(format!("{index}.pgm"))) }
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.pgm"), "P2 2 2 255 100 110 120 130 ").unwrap();
    folder
}

fn run_on_cpu(
    entries: impl Iterator<Item = Entry> + Send,
    mut finished: impl FnMut(Entry) -> ControlFlow<()>,
) -> Result<(), Error> {
    let recipe = Recipe::new(
        &crate::Model::built_in("fast").unwrap(),
        crate::job::Request::of(&Default::default()).unwrap(),
        &Default::default(),
        false,
    );
    let cpu = DeviceOptions { device: Device::Cpu, ..DeviceOptions::default() };
    run(entries, &recipe, None, &[cpu], &mut |event| match event {
        Event::Finished(entry, Ending::Done(_)) => finished(entry),
        Event::Finished(entry, _) => panic!("{entry:?} is not done"),
        Event::Advanced { .. } => ControlFlow::Continue(()),
    })
}

#[test]
fn a_file_is_finished_while_the_stream_waits_for_the_next() {
    let (folder, (send, stream)) = (folder(), crossbeam_channel::unbounded());
    send.send(entry(folder.path(), 0)).unwrap();
    let mut later = vec![(send.clone(), 2), (send, 1)];
    let ran = run_on_cpu(stream.into_iter(), |_| {
        later.pop().inspect(|(send, index)| send.send(entry(folder.path(), *index)).unwrap());
        ControlFlow::Continue(())
    });
    assert!(ran.is_ok() && folder.path().join("2.pgm").exists());
}

#[test]
fn cancelling_ends_an_endless_stream_and_reports_every_file_that_was_written() {
    let (folder, mut reported) = (folder(), 0);
    let ran = run_on_cpu((0..).map(|index| entry(folder.path(), index)), |entry| {
        reported += usize::from(entry.output.path().unwrap().exists());
        ControlFlow::Break(())
    });
    assert!(matches!(ran, Err(Error::Cancelled)));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1 + reported);
}
