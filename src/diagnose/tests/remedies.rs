//! What a remedy may plan, and that each of its commands runs.

use super::healthy;
use super::instances::Machine;
use super::verdicts::{changed, commands};
use crate::facts::ProgramFault;
use crate::report::Class;

fn bare_and_without_sudo(machine: &mut Machine) {
    machine.no_browser();
    (machine.setup.helper.chosen, machine.target.caller.has_sudo) = (None, false);
}

#[test]
fn without_sudo_the_installs_need_no_root() {
    let mut machine = changed(bare_and_without_sudo);
    assert_eq!(commands(&machine), [""; 0]);

    machine.setup.helper.install_script = Some("/venv/install.sh".into());
    assert_eq!(
        commands(&machine),
        ["env HERMES_HOME=/home/ada/.hermes bash /venv/install.sh --ensure browser"]
    );

    machine.setup.helper.has_npm = true;
    let programs: Vec<_> = commands(&machine).iter().map(|command| command[..3].to_owned()).collect();
    assert_eq!(programs, ["npm", "npx"]);
}

#[test]
fn without_sudo_what_only_root_can_do_is_left_to_a_person() {
    let mut machine = healthy();
    machine.target.caller.has_sudo = false;
    machine.browser_fault(ProgramFault::MissingLibraries(vec!["libnss3.so".into()]));
    assert_eq!(commands(&machine), ["su root -c 'apt-get install -y --reinstall libnss3'"]);
    assert_eq!(machine.report().next_steps[0].actions[0].class, Class::Manual);
}

#[test]
fn a_gateway_that_cannot_see_the_user_s_route_is_told_of_it() {
    let machine = changed(|f| {
        f.target.env.set("BROWSER_CDP_URL", "http://127.0.0.1:9222");
        f.route_answer().cdp_url = Some("http://127.0.0.1:9222".into());
        f.config("").with_gateway().own_setup(|own| _ = own.no_browser());
    });
    let cure = "hermes-browser edit ~/.hermes/.env --set BROWSER_CDP_URL=http://127.0.0.1:9222";
    assert_eq!(commands(&machine), [cure, "hermes gateway restart"]);
}
