"""Headless Chromium, driven through WebDriver."""

from selenium import webdriver
from selenium.webdriver.common.by import By

from .ports import free_port
from .process import Process, wait_until

CHROMIUM_FLAGS = (
    "--headless",
    "--no-sandbox",  # containers and root have no user namespaces to build it from
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",  # so that it ends with its driver
    "--window-size=1360,1000",
)


class Browser(Process):
    """Elements are named by CSS selectors."""

    clean_statuses = (0, -15)

    def __init__(self, log_path):
        port = free_port()
        super().__init__(log_path, ["chromedriver", f"--port={port}"])
        self.start()
        self.wait_for_log("started successfully")
        options = webdriver.ChromeOptions()
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in (*CHROMIUM_FLAGS, f"--user-data-dir={log_path.with_suffix('.profile')}"):
            options.add_argument(flag)
        self.driver = webdriver.Remote(f"http://127.0.0.1:{port}", options=options)

    def begin_closing(self):
        self.driver.quit()
        super().begin_closing()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def press(self, *keys):
        """Types wherever the focus is."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def texts(self, selector):
        """Of the visible matches, all read at one moment, with white space collapsed."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((each) => each.checkVisibility()).map((each) => each.innerText)"""
        return [" ".join(text.split()) for text in self.driver.execute_script(script, selector)]

    def wait_for(self, selector, part):
        """Waits until a match shows `part`."""
        try:
            wait_until(lambda: any(part in text for text in self.texts(selector)), repr(part))
        except AssertionError as error:
            seen = self.texts(selector), self.texts("body"), self.faults()
            raise AssertionError(f"{error} in {selector}: {seen}") from None

    def faults(self):
        """Script errors and breaches of the page's security policy since the last call."""
        entries = self.driver.get_log("browser")
        return [
            e["message"] for e in entries if e["level"] == "SEVERE" and e["source"] != "network"
        ]
