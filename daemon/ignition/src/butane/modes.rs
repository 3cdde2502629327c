//! `mode: 644` is decimal, and almost never what was meant.

use crate::node::Node;
use crate::report::Report;

pub(crate) fn warn_of_decimal(config: &Node, report: &mut Report) {
    let modes = [
        ("files.mode", false),
        ("directories.mode", true),
        ("trees.file_mode", false),
        ("trees.dir_mode", true),
    ];
    for (path, is_directory) in modes {
        for mode in config["storage"].all(path) {
            let Some(bits @ 0..=7777) = mode.integer() else { continue };
            let meant = i64::from_str_radix(&bits.to_string(), 8);
            if !is_usual(bits, is_directory) && meant.is_ok_and(|meant| is_usual(meant, is_directory)) {
                report.warn(
                    &mode.place,
                    "is odd as a decimal number but usual as an octal one",
                    "add a leading zero",
                );
            }
        }
    }
}

fn is_usual(mode: i64, is_directory: bool) -> bool {
    const READ: i64 = 4;
    const WRITE: i64 = 2;
    const EXECUTE: i64 = 1;
    let [special, owner, group, others] = [9, 6, 3, 0].map(|shift| mode >> shift & 7);
    let narrows = group & !owner == 0 && others & !group == 0;
    // Whoever may do anything may read, and may execute if the owner may.
    let least = READ | owner & EXECUTE;
    let is_coherent =
        owner != 0 && [owner, group, others].iter().all(|class| *class == 0 || class & least == least);
    let (setuid, sticky) = (special & 4 != 0, special & 1 != 0);
    let suits_its_kind = match is_directory {
        true => owner & EXECUTE != 0 && !setuid && (special == 0 || owner & WRITE != 0),
        false => special == 0 || (!sticky && owner & EXECUTE != 0 && others & WRITE == 0),
    };
    mode == 0 || (narrows && is_coherent && suits_its_kind)
}
