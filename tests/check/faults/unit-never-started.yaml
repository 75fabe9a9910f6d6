# warning[unit-never-started] at line 8: the timer has no [Install] section; suggest WantedBy=timers.target
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service: {content: "[Service]\nExecStart=/bin/true\n"}
      a.timer: {content: "[Timer]\nOnCalendar=daily\n"}
# fix: ["daily\\n", "daily\\n[Install]\\nWantedBy=timers.target\\n"]
