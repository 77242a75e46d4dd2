# The program of pytorch-stacks.h5, which holds its line numbers.
import torch
from mpi4py import MPI
from torch import nn


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x):
        y = torch.relu(self.linear(x))
        return self.norm(x + y)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(256), Block(256))
        self.head = nn.Linear(256, 10)

    def forward(self, x):
        x = self.blocks(x)
        return self.head(x)


def train_step(model, criterion, optimizer, x, y):
    optimizer.zero_grad()
    output = model(x)
    loss = criterion(output, y)
    loss.backward()
    optimizer.step()
    return MPI.COMM_WORLD.allreduce(loss.item())


def main():
    model = Net().cuda()
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(model.parameters())
    x = torch.randn(512, 256, device="cuda")
    y = torch.randint(10, (512,), device="cuda")
    for _ in range(5):
        total = train_step(model, criterion, optimizer, x, y)
    MPI.COMM_WORLD.Barrier()
    print(total)


main()
