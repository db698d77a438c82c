# rosidl may replace this file on install, so it holds nothing else.
# The line lets a source checkout find the generated stct_ros.msg and stct_ros.srv.
__path__ = __import__("pkgutil").extend_path(__path__, __name__)
