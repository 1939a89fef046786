import os

import matplotlib.pyplot as plt

os.chdir("/tmp")
first = plt.figure(figsize=(1, 1))
first.show()
plt.figure(figsize=(1, 1))
plt.figure(first)
plt.show(block=False)
assert plt.gcf() is first and plt.get_fignums() == [1, 2]
plt.show()
assert plt.get_fignums() == []
plt.figure(figsize=(1, 1))
plt.show()
plt.figure("never shown")
