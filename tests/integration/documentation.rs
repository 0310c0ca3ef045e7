//! The commands in the README and the tutorial work as they stand.

use std::fs;

use crate::study::{Outcome, Study, repository};

/// Saves each block whose first line names a file, and runs each `moldag` line of the shell blocks.
fn follow(page: &str) -> usize {
    let (study, text) = (Study::new(""), fs::read_to_string(repository(page)).unwrap());
    let (mut folder, mut commands) = (study.path(""), 0);
    for (language, block) in
        text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    {
        if let Some(name) = block
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# "))
            .filter(|_| language != "sh")
        {
            fs::write(folder.join(name), block).unwrap();
        }
        for line in block.lines().filter(|_| language == "sh") {
            match line.split(" #").next().unwrap().split_whitespace().collect::<Vec<_>>()[..] {
                ["cd", name] => folder.push(name),
                ["moldag", ref args @ ..] => {
                    Outcome::from(study.command(args).current_dir(&folder).output().unwrap())
                        .succeeded();
                    commands += 1;
                }
                // `commands.rs` runs the quickstart.
                ["cargo", ..] => {}
                _ => panic!("{page}: {line}"),
            }
        }
    }
    commands
}

#[test]
fn the_readme_runs() {
    assert!(follow("README.md") >= 4);
}

#[test]
fn the_tutorial_runs() {
    assert!(follow("docs/tutorial.md") >= 12);
}
