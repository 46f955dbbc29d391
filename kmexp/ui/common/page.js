// What the pages need of the browser, and Streamlit has no setting for.

// A change to one of these names in the address shows something else. A change to any other is an edit of a form.
const NAMES_OF_A_VIEW = ["experiment", "fit", "made", "upload", "form", "view"];

function viewAt(address) {
    return JSON.stringify([address.pathname, ...NAMES_OF_A_VIEW.map(name => address.searchParams.get(name))]);
}

// Streamlit makes each change of the address a step in the history. Here, edits that follow each other share one.
function keepEditsInOneStep() {
    const addStep = history.pushState.bind(history);
    let userHasActed = false;
    for (const action of ["pointerdown", "keydown", "input"]) {
        document.addEventListener(action, () => { userHasActed = true; }, true);
    }
    history.pushState = (state, title, address) => {
        const from = new URL(location.href);
        const to = new URL(address, from);
        const isEdit = viewAt(to) === viewAt(from);
        const pageFillsInItsAddress = !userHasActed && !from.search && to.pathname === from.pathname;
        userHasActed = false;
        if (pageFillsInItsAddress) {
            history.replaceState(state, title, address);
        } else if (isEdit && history.state?.isEdit) {
            history.replaceState({ ...state, isEdit }, title, address);
        } else {
            addStep({ ...state, isEdit }, title, address);
        }
    };
}

// A menu takes the focus, and Streamlit drops it when an item is chosen. Here, it goes back to the menu's button.
function keepFocusInMenus() {
    let button = null;
    document.addEventListener("focusin", ({ target }) => {
        if (target.matches("[role=menu]")) {
            target.querySelector("[role=menuitem]")?.focus(); // or Enter would do nothing
        }
        const inMenu = target.closest("[data-testid=stMenuButtonBody]");
        button = inMenu && document.querySelector("[data-testid=stMenuButtonButton][aria-expanded=true]");
    });
    new MutationObserver(() => {
        if (button?.ariaExpanded === "false" && document.activeElement === document.body) {
            button.focus({ preventScroll: true });
        }
    }).observe(document.body, { subtree: true, attributeFilter: ["aria-expanded"] });
}

// Plotly draws Play and Pause as shapes, which only a mouse can press.
function letKeysPressChartButtons() {
    document.addEventListener("keydown", event => {
        if (event.key === "Tab") {
            for (const button of document.querySelectorAll(".updatemenu-button")) {
                button.tabIndex = 0;
                button.role = "button";
            }
        } else if (["Enter", " "].includes(event.key) && event.target.matches(".updatemenu-button")) {
            event.preventDefault();
            event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
        }
    }, true);
}

if (!window.kmexpIsSetUp) {
    window.kmexpIsSetUp = true;
    keepEditsInOneStep();
    keepFocusInMenus();
    letKeysPressChartButtons();
}
