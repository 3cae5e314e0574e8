//! Prints one line for each public item in the rustdoc JSON file that it is given.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let json = std::env::args().nth(1).ok_or("name a file of rustdoc JSON")?;
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    // No caller can depend on these, so they are free to change.
    let is_promised =
        |line: &String| !["::Sealed", "::Freeze", "impl !"].iter().any(|word| line.contains(word));
    api.items().map(ToString::to_string).filter(is_promised).for_each(|line| println!("{line}"));
    Ok(())
}
